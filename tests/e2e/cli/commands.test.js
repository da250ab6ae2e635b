// The commands that are clients of a running server.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { makeAuthority } from "../support/authority.js";
import { binary, outboxd, startBox } from "../support/box.js";
import { ndjsonRows, recordsOf, sendImport } from "../support/imports.js";
import { freePort, launch, range, root, run, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

/** A box, and ways to run commands against it in its scratch folder. `line` is split at spaces. */
async function startTerminal(t) {
  const box = await startBox(t);
  const options = { cwd: box.folder, env: { ...process.env, OUTBOXD_URL: box.url } };
  const attempt = (line, input) => outboxd(t, line.split(" "), { ...options, input });
  const say = async (line, input) => {
    const { code, stdout, stderr } = await attempt(line, input);
    assert.equal(code, 0, `${line}: ${stderr}`);
    return stdout;
  };
  return { box, options, attempt, say, json: async (line) => JSON.parse(await say(`${line} --json`)) };
}

test("every command has examples in its help, and a place in the manual", async (t) => {
  const manual = fs.readFileSync(path.join(root, "docs/reference.md"), "utf8");
  const visit = async (words) => {
    const { code, stdout } = await outboxd(t, [...words, "--help"]);
    assert.equal(code, 0);
    if (words.length > 0) assert.ok(manual.includes(`\`${words.join(" ")}`), `${words} is in the manual`);
    const listed = /Subcommands:\n(.*?)(\n\n|$)/s.exec(stdout)?.[1] ?? "";
    const names = [...listed.matchAll(/^ {2}(\S+)/gm)].map((match) => match[1]);
    if (names.length === 0) assert.match(stdout, new RegExp(`Examples:\n.*outboxd ${words.join(" ")}`));
    for (const name of names) await visit([...words, name]);
    return names;
  };
  assert.ok((await visit([])).includes("dead-letters"));
});

test("wrong usage exits with 2, a failure with 1, and each says what to do", async (t) => {
  const { attempt } = await startTerminal(t);
  const stranger = await startReceiver(t, () => ({ status: 200, body: "<html>\x1b[2J" }));
  for (const [line, code, expected] of [
    [`status --url http://127.0.0.1:${await freePort()}`, 1, /Cannot reach .*\nStart the server with `outboxd serve`/],
    [`tail --after 0 --url http://127.0.0.1:${await freePort()}`, 1, /Cannot reach/],
    [`status --url ${stranger.url}`, 1, /not JSON: "<html>\?\[2J"\nCheck that --url/],
    ["status --url localhost:8470", 2, /must look like http/],
    ["status --token a\nb", 2, /control character/],
    ["destinations show nobody", 1, /no destination "?nobody/],
    ["destinations pause", 2, /NAME is required/],
    ["destinations explode", 2, /explode/],
    ['destinations put erp {"kind":"webhook"}', 1, /url/],
    ["destinations put erp missing.json", 1, /Cannot read the file of fields: No such file/],
    ["deliveries list --limit none", 2, /--limit must be a whole number/],
    ["deliveries discard", 2, /--destination is required/],
    ["dead-letters discard", 2, /give their ids, or --destination/],
    ["import things stock.dat", 2, /Give --format/],
    ["import things missing.csv", 1, /Cannot open missing.csv: No such file/],
    ["import things . --format csv", 1, /Is a directory/],
    ["export things no/such/folder", 1, /Cannot write no\/such\/folder/],
  ]) {
    const result = await attempt(line);
    assert.deepEqual([result.code, result.stdout], [code, ""], `${line}: ${result.stderr}`);
    assert.match(result.stderr, expected);
  }
});

test("a client sends its token, trusts only what it is told to, and takes no proxy to loopback", async (t) => {
  const authority = await makeAuthority(t);
  const refusal = { status: 401, body: '{"detail":"The token is not known"}' };
  const server = await startReceiver(t, () => refusal, await authority.issue("IP:127.0.0.1"));
  const proxy = await startReceiver(t);
  const env = { ...process.env, https_proxy: proxy.url, no_proxy: "", NO_PROXY: "", OUTBOXD_TOKEN: "variable" };
  const status = (...flags) => outboxd(t, ["status", "--url", server.url, ...flags], { env });

  assert.match((await status()).stderr, /--ca-file/);
  assert.match((await status("--ca-file", authority.caFile)).stderr, /not known\nGive the token with --token/);
  await status("--ca-file", authority.caFile, "--token", "flag");
  assert.deepEqual(
    server.requests.map(({ headers }) => headers.authorization),
    ["Bearer variable", "Bearer flag"],
  );
});

test("an operator finds a failing destination, reads why, and redrives its dead letters", async (t) => {
  const { box, attempt, say, json } = await startTerminal(t);
  const receiver = await startReceiver(t, () => ({ status: 400, body: "no\x1b[2J\nway" }));
  await say("destinations put erp -", JSON.stringify(receiver.destination()));
  for (const n of range(4)) await box.put(`/v1/records/orders/${n}`, { n });
  await box.untilLane("erp", (lane) => lane.dead === 4);

  const status = await say("status");
  assert.match(status, /^Alert +dead_letters since .*: erp has 4 dead letters$/m);
  assert.match(status, /^erp +webhook +failing +0 +- +0 +4 +.*400/m);
  assert.equal((await json("status")).destinations[0].dead, 4);
  const tested = await attempt("destinations test erp");
  assert.equal(tested.code, 1);
  assert.match(tested.stdout, /^The test failed .*400.*\nIt answered: no\?\[2J\?way\n$/);

  assert.match(await say("dead-letters"), /^dl_\d+ +erp +orders.created +orders\/3 +1 /m);
  const ids = (await json("dead-letters list --destination erp")).items.map((item) => item.id);
  receiver.answer = () => 204;
  assert.equal(await say("dead-letters redrive --dry-run"), "Would redrive 4 dead letters.\n");
  assert.equal(await say("dead-letters discard --destination erp --dry-run"), "Would discard 4 dead letters.\n");
  assert.equal(await say(`dead-letters discard ${ids[0]}`), "Discarded 1 dead letter.\n");
  assert.deepEqual(await json(`dead-letters redrive ${ids[1]} ${ids[2]}`), { redriven: 2, superseded: 0 });
  assert.equal(await say("dead-letters redrive"), "Redrove 1 dead letter.\n");
  await box.untilLane("erp", (lane) => lane.delivered === 3);
  assert.equal(await say("dead-letters list"), "There are no dead letters.\n");
});

test("destinations and deliveries are steered from the terminal", async (t) => {
  const { box, say, json } = await startTerminal(t);
  const receiver = await startReceiver(t);
  const fields = JSON.stringify({ kind: "webhook", url: receiver.url, batch_size: 100 });
  const [, secret] = /^secret +(whsec_\S+)$/m.exec(await say(`destinations put erp ${fields}`));
  fs.writeFileSync(path.join(box.folder, "erp.json"), fields);
  assert.equal((await json("destinations put erp erp.json")).batch_size, 100);
  assert.ok(!(await say("destinations show erp")).includes(secret));
  assert.match(await say("destinations"), /^erp +webhook +ok +0 +0 +api +http:/m);

  assert.match(await say("destinations pause erp"), /^Paused erp/);
  await sendImport(box, "ndjson", "things", ndjsonRows(1200));
  await box.untilLane("erp", (lane) => lane.pending === 1200 && lane.state === "paused");
  const owed = (await json("deliveries list --destination erp")).items;
  assert.equal(new Set(owed.map((item) => item.event_id)).size, 1200);
  assert.equal((await say("deliveries list --destination erp")).trimEnd().split("\n").length, 101);
  assert.equal((await json("deliveries list --limit 3")).items.length, 3);

  const discard = "deliveries discard --destination erp";
  assert.equal(await say(`${discard} --before 2200-01-01T00:00:00Z --dry-run`), "Would discard 1200 deliveries.\n");
  assert.equal(await say(`${discard} ${owed[0].event_id}`), "Discarded 1 delivery.\n");
  assert.deepEqual(await json(`${discard} --before ${owed[1198].seq}`), { discarded: 1197 });
  assert.match(await say("destinations resume erp"), /^Resumed erp/);
  assert.match(await say("destinations retry erp"), /^Ended the waits of erp/);
  await box.drained("erp");
  assert.equal(receiver.events().length, 2);

  assert.equal(await say("destinations replay erp --dry-run"), "Would replay 1200 events.\n");
  assert.equal(await say(`destinations replay erp --after ${owed[1198].seq}`), "Replaying 1 event.\n");
  assert.match(await say("destinations backfill erp"), /from 1200 records/);
  await Promise.all([box.drained("erp"), box.drained("search")]);
  assert.equal(receiver.events().length, 1203);
  assert.equal(await say("destinations reconcile search --repair"), "search: 0 missing, 0 stale, 0 extra.\n");
  assert.match(await say("destinations rotate-secret erp --overlap 1h"), /shown only now: whsec_/);
  assert.match(await say("destinations test erp"), /^The test succeeded/);
  assert.equal(await say("destinations delete erp"), "Deleted erp.\n");
  assert.deepEqual(
    (await json("destinations list")).items.map((item) => item.name),
    ["search"],
  );
});

test("tail follows new events across restarts, and misses and repeats none", async (t) => {
  const { box, options, say } = await startTerminal(t);
  await box.put("/v1/records/orders/old", '{"n":18446744073709551617,"text":"\u009b2J"}');
  const tail = launch(t, binary, ["tail", "--json", "--type", "orders.*"], options);
  await until("the stream", () => tail.stderr.includes("Following"));

  for (const [n, signal] of ["SIGTERM", "SIGKILL"].entries()) {
    // Stopped, it cannot reconnect before the event is there.
    tail.child.kill("SIGSTOP");
    await box.restart(signal);
    await box.put(`/v1/records/orders/${n}`, {});
    await box.put(`/v1/records/other/${n}`, {});
    tail.child.kill("SIGCONT");
    await until("the event", () => tail.stdout.includes(`orders/${n}`));
  }
  assert.equal(await tail.stop("SIGINT"), 0);
  assert.deepEqual(
    tail.stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line).record_id),
    ["0", "1"],
  );
  assert.match(
    await say("tail --after 0 --count 1"),
    /^\S+Z {2}1 {2}orders.created {2}orders\/old {2}\{"n":18446744073709551617,"text":"\?2J"\}\n$/,
  );
});

test("import and export move a collection through files and pipes", async (t) => {
  const { box, attempt, say, json } = await startTerminal(t);
  const file = (name) => path.join(box.folder, name);
  fs.writeFileSync(file("Stock.CSV"), Buffer.from("SKU;name;qty\r\na;Größe;3\r\nb;Tee;many\r\nc;Tee\r\n", "latin1"));
  assert.match((await attempt("import stock Stock.CSV")).stderr, /line 1: .*\n.*with --id-field NAME/);

  const line = "import stock Stock.CSV --id-field sku --types qty:number --charset latin1";
  const refused = await attempt(line);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /^Stock.CSV:3: .*"many".*\nStock.CSV:4: .*Nothing was imported.*--on-error skip/s);
  assert.equal(JSON.parse((await attempt(`${line} --json`)).stdout).errors.length, 2);
  assert.equal(await say(`${line} --on-error skip`), "stock: 1 written, 0 unchanged, 2 skipped.\n");
  assert.deepEqual(await recordsOf(box, "stock"), { a: { sku: "a", name: "Größe", qty: 3 } });

  const piped = await attempt("import stock - --format ndjson", ndjsonRows(2000));
  assert.deepEqual(piped, { code: 0, stdout: "stock: 2000 written, 0 unchanged, 0 skipped.\n", stderr: "" });
  assert.equal(await say("export stock stock.ndjson"), "Exported 2001 records to stock.ndjson.\n");
  const exported = fs.readFileSync(file("stock.ndjson"), "utf8");
  assert.equal(await say("export stock"), exported);
  assert.equal((await json("import copy stock.ndjson --data-field data")).written, 2001);
  assert.deepEqual(await recordsOf(box, "copy"), await recordsOf(box, "stock"));
});

test("import rehearses, names its flags in hints, and says what it passed over", async (t) => {
  const box = await startBox(t);
  const cwd = scratchFolder(t);
  fs.writeFileSync(path.join(cwd, "rain.csv"), "Rain\nday;city;mm\n1.2.2026;Oslo;1.200\n");
  const attempt = (flags) => outboxd(t, ["import", "rain", "rain.csv", "--url", box.url, ...flags.split(" ")], { cwd });
  assert.match((await attempt("--dry-run")).stderr, /--id-field NAME.*--auto-id/);
  assert.match((await attempt("--auto-id --types mm:number")).stderr, /--decimal point or --decimal comma/);

  const flags = "--id-field day --id-field city --types day:date,mm:number --decimal comma --date-order dmy";
  const rehearsed = await attempt(`${flags} --dry-run`);
  assert.equal(rehearsed.stderr, "rain.csv:1: passed over: Rain\n");
  assert.equal(
    rehearsed.stdout,
    '2026-02-01~Oslo  {"day":"2026-02-01","city":"Oslo","mm":1200}\nrain: 1 would be written, 0 unchanged, 0 skipped.\n',
  );
  assert.equal((await attempt(`${flags} --no-notify`)).stdout, "rain: 1 written, 0 unchanged, 0 skipped.\n");
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("an export that breaks off leaves the earlier file as it was", async (t) => {
  const server = await startReceiver(t, (_request, response) => {
    response.write('{"id":"1"}\n', () => response.destroy());
    return null;
  });
  const cwd = scratchFolder(t);
  fs.writeFileSync(path.join(cwd, "orders.ndjson"), "earlier");
  const { code, stderr } = await outboxd(t, ["export", "orders", "orders.ndjson", "--url", server.url], { cwd });
  assert.deepEqual([code, fs.readdirSync(cwd)], [1, ["orders.ndjson"]], stderr);
  assert.equal(fs.readFileSync(path.join(cwd, "orders.ndjson"), "utf8"), "earlier");
});

test("on a terminal, import and export draw a progress bar", async (t) => {
  const { box, options } = await startTerminal(t);
  fs.writeFileSync(path.join(box.folder, "things.ndjson"), ndjsonRows(500));
  const onTerminal = async (line) =>
    (await run(t, "script", ["-qec", `'${binary}' ${line}`, "/dev/null"], options)).stdout;
  assert.match(await onTerminal("import things things.ndjson"), /Checking \[.*Writing +\[.*things: 500 written/s);
  assert.match(await onTerminal("export things out.ndjson"), /Exporting \[#{24}\] 100% {2}500 records.*Exported 500/s);
});
