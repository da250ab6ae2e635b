import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, outboxd, startBox } from "../support/box.js";
import { launch, range, until } from "../support/process.js";

async function startWithJobs(t, fields = {}) {
  const box = await startBox(t);
  await box.put("/v1/destinations/jobs", { kind: "pull", retry: { base: "1h" }, ...fields });
  const words = (flags, command) => ["work", "jobs", "--url", box.url, ...flags, "--", ...command];
  const options = { cwd: box.folder };
  return {
    box,
    drain: (flags, ...command) => outboxd(t, words(["--drain", ...flags], command), options),
    start: (flags, script) => launch(t, binary, words(flags, ["sh", "-c", script]), options),
    touch: (name) => fs.writeFileSync(path.join(box.folder, name), ""),
    errorOf: async ({ event_id }) => (await box.get(`/v1/events/${event_id}`)).deliveries[0].attempts[0].error,
  };
}

const printed = (program, stream, pattern) => until(`${pattern}`, () => pattern.test(program[stream]));
const awaitGo = "echo began; until [ -e go ]; do sleep 0.02; done; echo ended";

test("the event goes to standard input, the arguments stay as they are, and the exit code decides", async (t) => {
  const { box, drain, errorOf } = await startWithJobs(t);
  const emit = (data) => box.post("/v1/events", { type: "job", data });
  await emit({ text: `$(touch hurt) ${"x".repeat(200_000)}` });
  const script = 'cat; printf "%s|" "$OUTBOXD_ATTEMPT" "$(umask)" "$@"';
  const done = await drain([], "sh", "-c", script, "sh", "[a,b]", "--url", "--", "");
  const [event, rest] = done.stdout.split("\n");
  assert.deepEqual([done.code, JSON.parse(event)], [0, (await box.get("/v1/events")).items[0]]);
  assert.equal(rest, `1|${process.umask().toString(8).padStart(4, "0")}|[a,b]|--url|--||`);

  const failed = await emit(1);
  const { stderr } = await drain([], "sh", "-c", "seq 30000 >&2; echo out of paper >&2; exit 3");
  assert.match(stderr, /^1\n2\n.*\n30000\nout of paper\n/s);
  assert.match(await errorOf(failed), /^Exit code 3: .{380,400}paper$/s);
  const killed = await emit(2);
  await drain([], "sh", "-c", "kill -PIPE $$");
  assert.equal(await errorOf(killed), "Ended by signal 13");
  const slow = await emit(3);
  await drain(["--timeout", "1s"], "sh", "-c", "sleep 600 & sleep 600");
  assert.equal(await errorOf(slow), "Timed out after 1s");
  await emit(4);
  await drain([], "sh", "-c", "exit 65");
  const { delivered, pending, dead } = await box.lane("jobs");
  assert.deepEqual([delivered, pending, dead], [1, 3, 1]);
});

test("a mistake in the command line costs no attempt", async (t) => {
  const { box, drain } = await startWithJobs(t);
  await box.post("/v1/events", { type: "job", data: 1 });
  for (const [run, code, cause] of [
    [drain([]), 2, /Give the command after --/],
    [drain([], "no-such-command"), 2, /no command "no-such-command"/],
    [drain([], "/etc/passwd"), 2, /no file that can be run/],
    [drain(["--lease", "soon"], "true"), 2, /--lease must be a duration/],
    [outboxd(t, ["work", "search", "--url", box.url, "--", "true"]), 1, /of kind index/],
  ]) {
    assert.equal((await run).code, code);
    assert.match((await run).stderr, cause);
  }
  assert.equal((await box.post("/v1/destinations/jobs/receive")).items[0].attempt, 1);
});

test("commands run side by side, outlast their first lease and the box, and finish after a signal", async (t) => {
  const { box, start, touch } = await startWithJobs(t);
  const worker = start(["--concurrency", "3", "--lease", "2s"], awaitGo);
  for (const data of [1, 2]) await box.post("/v1/events", { type: "job", data });
  await printed(worker, "stdout", /began\nbegan/);
  // It comes back empty once the first leases would have ended.
  assert.deepEqual((await box.post("/v1/destinations/jobs/receive", { wait: "2100ms" })).items, []);
  await box.stop("SIGKILL");
  await printed(worker, "stderr", /Trying again/);
  worker.child.kill("SIGTERM");
  await printed(worker, "stderr", /Stopping once/);
  touch("go");
  await printed(worker, "stdout", /ended\nended/);
  await box.start();
  assert.equal(await worker.exit, 0);
  const { delivered, pending } = await box.lane("jobs");
  assert.deepEqual([delivered, pending], [2, 0]);
});

test("a worker that is told to stop amid a backlog leaves no event leased", async (t) => {
  const { box, start } = await startWithJobs(t);
  const ops = range(1000).map((data) => ({ op: "emit", type: "job", data }));
  await box.post("/v1/transactions", { ops });
  const worker = start(["--concurrency", "8"], "echo done");
  await printed(worker, "stdout", /(done\n){20}/);
  assert.equal(await worker.stop(), 0);
  const { in_flight, delivered } = await box.lane("jobs");
  assert.deepEqual([in_flight, delivered], [0, worker.stdout.split("\n").length - 1]);
});

test("a command does not keep another request of its worker open", async (t) => {
  const { box, start } = await startWithJobs(t);
  const worker = start(["--concurrency", "2"], awaitGo);
  await box.untilLane("jobs", ({ workers }) => workers.waiting === 2);
  await box.post("/v1/events", { type: "job", data: 1 });
  await printed(worker, "stdout", /began/);
  worker.child.kill("SIGTERM");
  await until("the request to end", async () => (await box.lane("jobs")).workers.waiting === 0, 20);
});

test("a command is stopped when its lease is gone, at a second signal, and with its worker", async (t) => {
  const { box, start, errorOf } = await startWithJobs(t);
  const worker = start(["--lease", "1s"], awaitGo);
  await box.post("/v1/events", { type: "job", data: 1 });
  await printed(worker, "stdout", /began/);
  await box.post("/v1/deliveries/discard", { destination: "jobs" });
  await printed(worker, "stderr", /another worker may have the event/);

  const cut = await box.post("/v1/events", { type: "job", data: 2 });
  await printed(worker, "stdout", /began\nbegan/);
  worker.child.kill("SIGINT");
  await printed(worker, "stderr", /Stopping once/);
  assert.equal(await worker.stop("SIGINT"), 0);
  assert.equal(await errorOf(cut), "The worker was told to stop");

  const doomed = start([], awaitGo);
  await box.post("/v1/events", { type: "job", data: 3 });
  await printed(doomed, "stdout", /began/);
  // This waits for the output to close, which the command shares.
  assert.equal(await doomed.stop("SIGKILL"), "SIGKILL");
});
