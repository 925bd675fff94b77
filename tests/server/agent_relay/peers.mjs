// Scenarios for the real agent-relay clients. Usage: node peers.mjs SCENARIO [ARGUMENT]
// RELAY_SOCKET names the room, and PEERS the node_modules folder. A failed assertion exits with 1.
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

const load = (name) => import(pathToFileURL(`${process.env.PEERS}/@agent-relay/${name}`));
const { RelayClient } = await load('sdk/dist/client.js');
const socketPath = process.env.RELAY_SOCKET;
assert.ok(socketPath, 'without a path, the clients would look for any daemon');

async function join(agentName) {
  const client = new RelayClient({ agentName, socketPath, quiet: true, reconnect: false });
  const unread = [];
  let wake = () => {};
  client.onMessage = (from, payload, id, meta, to) => {
    unread.push({ from, ...payload, meta, to });
    wake();
  };
  client.next = async () => {
    while (!unread.length) await new Promise((resolve) => (wake = resolve));
    return unread.shift();
  };
  await client.connect();
  return client;
}

const answer = (to, text) => `!do printf 'TO: ${to}\\n\\n${text}' > $AGENT_RELAY_OUTBOX/reply`;

const scenarios = {
  async clients() {
    const [ann, ben, cal] = await Promise.all(['Ann', 'Ben', 'Cal'].map(join));
    cal.bindAsShadow('Ann');
    await cal.getStatus();
    ann.sendMessage('Ben', ' as\tit is ', 'action', { n: 1 }, 'work', { importance: 80 });
    assert.deepEqual(await ben.next(), {
      from: 'Ann', kind: 'action', body: ' as\tit is ', data: { n: 1 }, thread: 'work',
      meta: { importance: 80 }, to: undefined,
    });
    assert.deepEqual((await cal.next()).data, {
      n: 1, _shadowCopy: true, _shadowOf: 'Ann', _shadowDirection: 'outgoing',
    });
    cal.unbindAsShadow('Ann');
    await cal.getStatus();

    const acked = ann.sendAndWait('Ben', 'ready?');
    const { correlationId } = (await ben.next()).meta.sync;
    ben.sendAck({ ack_id: 'x', seq: 0, correlationId, response: 'OK', responseData: { n: 2 } });
    assert.deepEqual((await acked).responseData, { n: 2 });

    const asked = ann.request('Ben', 'two and two?');
    ben.respond((await ben.next()).meta.replyTo, 'Ann', 'four');
    assert.equal((await asked).body, 'four');
    await ann.next();

    ben.subscribe('builds');
    await ben.getStatus();
    ann.send({ v: 1, type: 'SEND', id: 't', to: '*', topic: 'builds', payload: { body: 'red' } });
    ann.broadcast('for all');
    assert.deepEqual([(await ben.next()).body, (await ben.next()).to], ['red', '*']);
    assert.equal((await cal.next()).body, 'for all');

    ann.joinChannel('#ops');
    ann.adminJoinChannel('#ops', 'Ben');
    ann.sendChannelMessage('#ops', 'deploying', { mentions: ['Ben'] });
    const posted = await ben.next();
    assert.deepEqual([posted.to, posted.body, posted.data._mentions], ['#ops', 'deploying', ['Ben']]);

    ann.sendMessage('Nobody', 'hello?');
    assert.match((await ann.next()).body, /Nobody is called 'Nobody'/);

    assert.equal((await ann.getStatus()).agentCount, 4);
    const [first] = await ann.queryMessages({ thread: 'work', to: 'Ben', order: 'asc' });
    assert.deepEqual([first.from, first.status, first.data], ['Ann', 'acked', { n: 1 }]);
    assert.equal((await ben.getInbox({ channel: '#ops' }))[0].body, 'deploying');
    assert.deepEqual(await ben.getInbox({ unreadOnly: true }), []);
    assert.equal((await ann.getHealth()).healthScore, 100);
    assert.ok((await ann.getMetrics({ agent: 'Bob' })).agents[0].rssBytes > 0);
    cal.disconnect();
    while ((await ann.listConnectedAgents()).length > 3);
    assert.equal((await ann.listAgents()).find((agent) => agent.name === 'Cal').idle, true);
    assert.equal((await ann.removeAgent('Cal')).removed, true);
    assert.equal((await ann.removeAgent('Bob')).success, false);
  },

  async panes(cli) {
    const ann = await join('Ann');
    ann.sendMessage('Bob', answer('Ann', 'plain'));
    assert.equal((await ann.next()).body, 'plain');
    assert.equal((await ann.sendAndWait('Bob', answer('Ann', 'awaited'))).response, 'awaited');
    assert.equal((await ann.request('Bob', answer('Ann', 'requested'))).body, 'requested');
    const kid = await ann.spawn({ name: 'Kid', cli, task: 'Work.', waitForReady: true });
    assert.ok(kid.success && kid.ready && kid.pid);
    assert.equal((await ann.listAgents()).find((agent) => agent.name === 'Kid').parent, 'Ann');
    assert.equal((await ann.release('Kid')).success, true);
    assert.match((await ann.spawn({ name: 'Bob', cli })).error, /taken/);
  },

  async burst() {
    const [ann, ben] = await Promise.all(['Ann', 'Ben'].map(join));
    for (let n = 0; n < 2000; n++) ann.sendMessage('Ben', `${n}`);
    for (let n = 0; n < 2000; n++) assert.equal((await ben.next()).body, `${n}`);
  },

  async inPane() {
    const client = await join('Boss');
    client.sendMessage('operator', 'connected');
    client.sendMessage('operator', `got ${(await client.next()).body}`);
    await client.getStatus();
  },

  async mcp(cli) {
    const { createRelayClient } = await load('mcp/dist/client.js');
    const tool = createRelayClient({ agentName: 'Tool', socketPath });
    const inbox = async (text) => {
      while (!(await tool.getInbox({ unread_only: true })).some((m) => m.content.includes(text)));
    };
    assert.equal((await tool.getStatus()).connected, true);
    await tool.send('#dev', answer('Tool', 'by channel'), { thread: 't' });
    await inbox('by channel');
    assert.equal((await tool.sendAndWait('Bob', answer('Tool', 'awaited'))).content, 'awaited');
    await assert.rejects(tool.sendAndWait('Nobody', 'hello?'), /Nobody is called/);
    await tool.joinChannel('#dev');
    await tool.sendChannelMessage('#dev', answer('#dev', 'to members'));
    await inbox('to members');
    await tool.spawn({ name: 'Kid', cli, task: 'Work.' });
    await inbox('Spawned Kid');
    assert.deepEqual(await tool.release('Kid'), { success: true });
    assert.deepEqual((await tool.listConnectedAgents()).map((agent) => agent.name), ['Bob']);
  },
};

await scenarios[process.argv[2]](process.argv[3]);
process.exit(0);
