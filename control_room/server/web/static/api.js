// Talking to the room.

const SILENCE = 25_000; // The room sends a sign of life every ten seconds.
const LONGEST_RETRY = 2000;

export class SignedOut extends Error {}

async function ask(path, options = {}) {
  const headers = { "Page-Key": localStorage.getItem("page-key") ?? "" };
  const response = await fetch(`/web/${path}`, { ...options, headers }).catch(() => {
    const doubt = options.body ? " This may not have arrived: look before you repeat it." : "";
    throw new Error(`The room cannot be reached.${doubt}`);
  });
  if (response.ok) return response;
  const { message } = await response.json().catch(() => ({}));
  const Kind = response.status === 401 ? SignedOut : Error;
  throw new Kind(message ?? `The room cannot be reached (HTTP ${response.status}).`);
}

async function post(path, body, patience = SILENCE) {
  const signal = AbortSignal.timeout(patience);
  return (await ask(path, { method: "POST", body: JSON.stringify(body), signal })).json();
}

export async function get(path, query = {}) {
  const signal = AbortSignal.timeout(SILENCE);
  return (await ask(`${path}?${new URLSearchParams(query)}`, { signal })).json();
}

export const act = (action, patience) => post("do", { action }, patience);

export async function signIn(code) {
  localStorage.setItem("page-key", (await post("sign-in", { code })).key);
}

export async function signOut() {
  await post("sign-out", {});
  localStorage.removeItem("page-key");
}

/** Follow a feed, reconnecting until it is refused. Call the result to stop. */
export function follow(path, query, { news, lost }) {
  let connection, timer;
  let delay = 0;
  const listening = new AbortController();

  async function connect() {
    connection?.abort();
    const mine = (connection = new AbortController());
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(() => mine.abort(), SILENCE);
    };
    let failure;
    try {
      alive();
      const response = await ask(`${path}?${new URLSearchParams(query)}`, { signal: mine.signal });
      for await (const line of lines(response.body, alive)) {
        delay = 0;
        if (line) news(JSON.parse(line));
      }
    } catch (error) {
      failure = error;
    }
    if (mine !== connection) return;
    clearTimeout(timer);
    lost(failure);
    if (failure instanceof SignedOut) return stop();
    timer = setTimeout(connect, delay);
    delay = Math.min(2 * delay + 250, LONGEST_RETRY);
  }

  function stop() {
    listening.abort();
    clearTimeout(timer);
    connection?.abort();
    connection = null;
  }

  // A phone that wakes up, or changes network, may hold a dead connection that looks open.
  const renew = () => {
    if (document.hidden) return;
    lost();
    connect();
  };
  const { signal } = listening;
  for (const name of ["online", "offline"]) addEventListener(name, renew, { signal });
  document.addEventListener("visibilitychange", renew, { signal });
  connect();
  return stop;
}

async function* lines(body, alive) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    alive();
    const parts = piece.value.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop();
    yield* parts;
  }
}
