// A shim made from the proto files alone: two nodes of two cores, and six tasks that
// each "run" for a while.
//
//   npm ci && node shim.js [CORE_ADDRESS] [MILLISECONDS_PER_TASK]
'use strict';

const path = require('node:path');
const grpc = require('@grpc/grpc-js');
const loader = require('@grpc/proto-loader');

const { SchedulerService } = grpc.loadPackageDefinition(
  loader.loadSync('allot/v1/scheduler.proto', {
    includeDirs: [path.join(__dirname, '..', '..', 'proto')],
    longs: String, // IDs have 64 bits, which a Number cannot hold.
    oneofs: true,
  }),
).allot.v1;

const [address = '127.0.0.1:9090', runTime = '1000'] = process.argv.slice(2);

// The shim holds the truth. All that a core needs to know is here.
const nodes = ['left', 'right'].map((name) => ({ name, capacity: { vcore: 2000 } }));
const shape = { id: 1, resources: { vcore: 1000 } };
const application = { id: 'tasks', user: 'javascript', tags: { namespace: 'javascript' } };
const pods = new Map();
for (let i = 1; i <= 6; i++) {
  const key = `task-${i}`;
  pods.set(key, { key, name: key, applicationId: application.id, shapeId: shape.id });
}

// send does nothing between sessions: the next snapshot will tell.
let send = () => {};

function start({ podKey, node }) {
  const pod = pods.get(podKey);
  if (!pod) return; // The decision crossed the pod's removal.
  pod.node = node; // From now on, snapshots show it as running.
  console.log(`${podKey} started on ${node}`);
  setTimeout(() => {
    console.log(`${podKey} ended`);
    pods.delete(podKey);
    send({ removePod: { key: podKey } });
    if (pods.size === 0) process.exit(0);
  }, Number(runTime));
}

function connect() {
  const client = new SchedulerService(address, grpc.credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1, // Keeps the last attempt's back-off out of this one.
  });
  const stream = client.session();
  const watchdog = (millis) => setTimeout(() => stream.cancel(), millis);
  let silence = watchdog(10_000);
  let heartbeat;

  send = (...updates) => stream.write({ updates });
  send(
    { hello: { shimId: 'javascript', protocolVersion: 1 } },
    ...nodes.map((node) => ({ node })),
    { shape },
    { application },
    ...[...pods.values()].map((pod) => ({ pod })),
    { synced: {} },
  );

  stream.on('data', ({ decisions = [] }) => {
    silence.refresh();
    for (const decision of decisions) {
      const body = decision[decision.kind];
      switch (decision.kind) {
        case 'welcome':
          clearTimeout(silence);
          silence = watchdog(body.silenceLimitMillis);
          heartbeat = setInterval(() => send({ heartbeat: {} }), body.silenceLimitMillis / 4);
          break;
        case 'memo':
          application.memo = body.data;
          break;
        case 'placement':
          start(body);
          break;
        case 'rejection':
          console.error(`${body.kind} ${body.id} was rejected: ${body.reason}`);
          break;
      }
    }
  });
  stream.on('error', (error) => console.error(`no session: ${error.details}`));
  stream.on('status', () => {
    send = () => {};
    stream.removeAllListeners('data');
    clearTimeout(silence);
    clearInterval(heartbeat);
    client.close();
    setTimeout(connect, 250);
  });
}

connect();
