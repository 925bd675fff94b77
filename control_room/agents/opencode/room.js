// Talks to the room's socket for both plugins. The room knows the agent by this process.
import { connect } from "node:net";
import { createInterface } from "node:readline";

// Sends one request, and yields each line of the answer. Aborting hangs up.
export async function* request(body, signal) {
  const socket = connect(process.env.CONTROL_ROOM_SOCKET);
  const lines = createInterface({ input: socket });
  let failure;
  const fail = (error) => {
    failure = error;
    lines.close();
  };
  lines.on("error", fail);
  socket.on("error", fail);
  signal?.addEventListener("abort", () => fail(signal.reason));
  // JSON can spell half of a surrogate pair, but the room refuses one.
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  socket.write(JSON.stringify(body, wellFormed) + "\n");
  try {
    for await (const line of lines) {
      const answer = JSON.parse(line);
      if (answer.error) throw new Error(answer.error);
      yield answer;
    }
  } finally {
    socket.destroy();
  }
  throw failure ?? new Error("the room went away");
}

// Returns the profile's answer to an event. It throws if there is none.
export async function hook(name, fields, signal) {
  signal?.throwIfAborted();
  const event = { hook_event_name: name, ...fields };
  for await (const answer of request({ op: "hook", event }, signal)) return answer;
}

let last = Promise.resolve();

// Runs a report after all earlier ones, so that the room hears them in order.
// One that fails is lost, which happens only when the room has gone.
export function inOrder(report) {
  last = last.then(report).catch(() => {});
  return last;
}
