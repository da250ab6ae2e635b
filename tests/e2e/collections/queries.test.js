// Sorting, totals and exports, with indexes and without.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { built, storeAll } from "../support/collections.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";

const idsOf = (items) => items.map(({ id }) => id);
const linesOf = ({ text }) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

async function pages(box, target, limit, between = () => {}) {
  const items = [];
  for (let cursor = ""; cursor !== null; await between(items)) {
    const page = await box.get(`${target}&limit=${limit}&cursor=${cursor}`);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** JSON texts in the order that a sort must give. Those of one inner list are equal. */
const ladder = [
  [undefined],
  ["null"],
  ["false"],
  ["true"],
  ["-1e300"],
  ["-12345678901234567891"],
  ["-12345678901234567890"],
  ["-0.5"],
  ["0", "-0.0"],
  ["1e-200"],
  ["1", "1.0", "10e-1"],
  ["9"],
  ["12345678901234567890"],
  ["12345678901234567891"],
  ['""'],
  ['"1"'],
  ['"2026-03-14T00:30:00Z"', '"2026-03-14T05:30:00.000+05:00"'],
  ['"2026-03-13T23:30:00-02:00"'],
  ['"a"', '"\\u0061"'],
  ['"a\\u0000"'],
  [`"${"b".repeat(300)}"`],
  ['"é"'],
  ["[1]"],
  ['{"a":1}'],
];

test("an index never changes an answer", async (t) => {
  let state = 20260314;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % count;
  };
  const pick = (list) => list[below(list.length)];
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  const ranks = new Map();
  const write = (ids) => {
    const ops = ids.flatMap((id) => {
      const rank = { a: below(ladder.length), b: pick([0, 1, 10, 11, 15]), c: below(ladder.length) };
      const members = Object.entries(rank).filter(([, at]) => at > 0);
      const data = `{${members.map(([name, at]) => `"${name}":${pick(ladder[at])}`)}}`;
      const isDeleted = ranks.has(id) && below(4) === 0;
      isDeleted ? ranks.delete(id) : ranks.set(id, rank);
      const rest = isDeleted ? '"op":"delete"' : `"op":"put","data":${data}`;
      return ["plain", "indexed"].map((collection) => `{"collection":"${collection}","id":"${id}",${rest}}`);
    });
    return box.post("/v1/transactions", `{"ops":[${ops}]}`);
  };
  await write(range(250).map((n) => `r${n}`));
  const indexes = [["a"], ["b", "a"], ["b", "-c"], ["-c", "a", "b"], ["b", "@updated_at"], ["@created_at"]];
  await box.put("/v1/collections/indexed", { indexes });
  await write(range(200).map((n) => `r${n + 100}`));
  await built(box, "indexed");

  const plain = () => pick(pick(ladder.slice(1, -1)));
  const comparable = () => pick(pick(ladder.slice(4, -2)));
  const condition = () =>
    pick([
      plain,
      () => pick(["1", "9", "null"]),
      () => `{"in":[${plain()},1,"1",9]}`,
      () => `{"${pick(["gt", "gte", "lt", "lte"])}":${comparable()}}`,
      () => {
        const kind = pick([ladder.slice(4, 14), ladder.slice(14, -2)]);
        return `{"gte":${pick(pick(kind))},"lt":${pick(pick(kind))}}`;
      },
      () => `{"${pick(["after", "before"])}":"2026-03-14T01:00:00Z"}`,
      () => pick([`{"not":${plain()}}`, '{"exists":false}', '{"exists":true}']),
    ])();
  let answered = 0;
  for (const _ of range(90)) {
    const where = `{${["a", "b", "c"].filter(() => below(3) === 0).map((name) => `"${name}":${condition()}`)}}`;
    const fields = pick([
      [],
      [],
      ["a"],
      ["c"],
      ["b", "a"],
      ["b", "c"],
      ["a", "b"],
      ["c", "a", "b"],
      ["@created_at"],
      ["b", "@updated_at"],
    ]);
    const sort = fields.map((name) => pick(["", "-"]) + name);
    const filter = `where=${encodeURIComponent(where)}`;
    const query = `${filter}&${sort.length > 0 ? `sort=${sort}` : `order=${pick(["asc", "desc"])}`}${pick(["", "", "&prefix=r1"])}`;
    const expected = idsOf(await box.list(`/v1/records/plain?${query}`));
    const limit = Math.ceil(expected.length / (2 + below(4))) || 1;
    assert.deepEqual(idsOf(await pages(box, `/v1/records/indexed?${query}`, limit)), expected, `${where} ${query}`);
    answered += Number(expected.length > 0);

    const totals = (name) =>
      box.request(
        "GET",
        `/v1/aggregate/${name}?${filter}&group_by=b&sum=a&min=c&max=c&skip_invalid=${answered % 4 > 0}`,
      );
    assert.equal((await totals("indexed")).text, (await totals("plain")).text, where);
    if (sort.length === 0 || sort.join().includes("@")) continue;
    const sign = (term) => (term.startsWith("-") ? -1 : 1);
    const byRank = (left, right) =>
      sort.map((term) => sign(term) * (ranks.get(left)[term.at(-1)] - ranks.get(right)[term.at(-1)])).find(Boolean) ??
      sign(sort.at(-1)) * (left < right ? -1 : 1);
    assert.deepEqual(expected, expected.toSorted(byRank), query);
  }
  assert.ok(answered > 45);
});

test("a sorted list gives each untouched record once, whatever happens to the others", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/collections/orders", { indexes: [["total"]] });
  await storeAll(
    box,
    "orders",
    range(30).map((n) => ({ total: n % 7 })),
  );
  const expected = idsOf(await box.list("/v1/records/orders?sort=-total"));
  const seen = await pages(box, "/v1/records/orders?sort=-total", 4, async (items) => {
    await box.delete(`/v1/records/orders/${items.at(-1).id}`);
    await box.post("/v1/records/orders", { total: 100 });
  });
  assert.deepEqual(idsOf(seen), expected);

  const { next_cursor } = await box.get("/v1/records/orders?sort=total&limit=1");
  for (const query of [
    `sort=-total&cursor=${next_cursor}`,
    "sort=total&order=desc",
    "sort=",
    "sort=a,a",
    "sort=lines.*.n",
  ]) {
    assertProblem(await box.request("GET", `/v1/records/orders?${query}`), 422, "invalid_parameter");
  }
});

test("a sorted page of large records ends early, and none is lost", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await storeAll(
    box,
    "scans",
    range(7).map((n) => ({ n: (n * 3) % 7, image: "x".repeat(900_000) })),
  );
  assert.equal((await box.get("/v1/records/scans?sort=n")).items.length, 5);
  assert.deepEqual(
    (await box.list("/v1/records/scans?sort=n")).map(({ data }) => data.n),
    range(7),
  );
});

test("totals are exact, groups keep their type, and an export filters and sorts", async (t) => {
  const box = await startBox(t);
  const sales = [
    '1,"total":0.10',
    '1,"total":0.20',
    '1.0,"total":12.2',
    '"1","total":12345678901234567890',
    '"1","total":1',
    'null,"total":"banana"',
  ];
  for (const [at, sale] of sales.entries()) await box.put(`/v1/records/orders/${at}`, `{"till":${sale}}`);
  const totals = async (query) => (await box.request("GET", `/v1/aggregate/orders?${query}`)).text;
  assert.equal(
    await totals("group_by=till&sum=total&skip_invalid=true"),
    '{"items":[{"group":{"till":null},"count":1,"sum":{"total":null},"left_out":{"total":1}},' +
      '{"group":{"till":1},"count":3,"sum":{"total":12.50}},' +
      '{"group":{"till":"1"},"count":2,"sum":{"total":12345678901234567891}}],"left_out":1}',
  );
  assert.equal(
    await totals("min=total,none&max=total"),
    '{"items":[{"group":{},"count":6,"min":{"total":0.10,"none":null},"max":{"total":12345678901234567890}}]}',
  );
  assert.equal(await totals("where.till=7&sum=total"), '{"items":[{"group":{},"count":0,"sum":{"total":0}}]}');
  assert.equal(await totals("where.till=7&group_by=till"), '{"items":[]}');

  assert.deepEqual(idsOf(linesOf(await box.request("GET", "/v1/export/orders?where.total[gt]=0.1&sort=-total"))), [
    "3",
    "2",
    "4",
    "1",
  ]);
  const butFor = await box.request("GET", "/v1/export/orders?where.till[not]=1&where.till[not]=7");
  assert.deepEqual(idsOf(linesOf(butFor)), ["5"]);
  assertProblem(await box.request("GET", "/v1/export/orders?where.total[big]=1"), 422, "invalid_parameter");

  const command = async (...words) => (await outboxd(t, [...words, "--url", box.url])).stdout;
  assert.match(
    await command("records", "aggregate", "orders", "--where", '{"till":1}', "--group-by", "till", "--sum", "total"),
    /^till +count +sum\(total\)\n1 +3 +12\.50\n$/,
  );
  assert.match(await command("records", "list", "orders", "--sort=-total", "--limit", "1"), /\n5 .*banana/);
  assert.deepEqual(
    idsOf(linesOf({ text: await command("export", "orders", "--where", '{"till":1}', "--sort=-total") })),
    ["2", "1", "0"],
  );
});

test("a query past its time limit names its index, and groups have a limit", async (t) => {
  const box = await startBox(t, { env: { OUTBOXD_QUERIES_TIME_LIMIT: "1ms" } });
  await box.delete("/v1/destinations/search");
  await storeAll(
    box,
    "orders",
    range(10_001).map((n) => ({ till: n % 5000, total: n })),
  );
  const target = "/v1/records/orders?where.till=7&sort=-total";
  const slow = await box.request("GET", target);
  assertProblem(slow, 422, "query_too_slow", /1ms.*\["till","total"\]/);
  assert.match(slow.json.hint, /PUT \/v1\/collections\/orders/);

  // The kill comes while the index is being built.
  const { building } = await box.put("/v1/collections/orders", { indexes: [["till", "total"]] });
  assert.deepEqual([building.indexes, building.total], [[["till", "total"]], 10_001]);
  await box.restart("SIGKILL");
  await built(box, "orders");
  assert.deepEqual(
    (await box.get(target)).items.map(({ data }) => data.total),
    [5007, 7],
  );

  await box.restart("SIGTERM", { env: { OUTBOXD_QUERIES_TIME_LIMIT: "1m" } });
  assertProblem(await box.request("GET", "/v1/aggregate/orders?group_by=total"), 422, "too_many_groups");
  assert.deepEqual((await box.get("/v1/aggregate/orders?where.till[gte]=0&sum=total")).items, [
    { group: {}, count: 10_001, sum: { total: 50_005_000 } },
  ]);
});
