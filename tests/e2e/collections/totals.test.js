// Answers that are right or refused: names with dots, values that are no numbers, dates, and ids.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { built, storeAll } from "../support/collections.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";

async function ids(box, target, limit = 2) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await box.get(`/v1/records/${target}&limit=${limit}&cursor=${cursor}`);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items.map(({ id }) => id).join(" ");
}

test("a name that holds a dot is found by everything that takes a path", async (t) => {
  const box = await startBox(t);
  const vat = encodeURIComponent("Total incl. VAT");
  await box.put("/v1/collections/goods", { unique: [["Art.Nr"]], indexes: [["Total incl. VAT"]] });
  await storeAll(box, "goods", [
    { "Art.Nr": "b", "Total incl. VAT": 2.5, "No.": 1, Art: { Nr: "hidden" } },
    { Art: { Nr: "a" }, "Total incl. VAT": 10, "No.": 2 },
    { "Art.Nr": "" },
    { "Art.Nr": "" },
  ]);
  assert.equal(await ids(box, "goods?where.Art.Nr=b"), "0");
  assert.equal(await ids(box, "goods?where.No.[gt]=1"), "1");
  assert.equal(await ids(box, `goods?sort=-${vat}&where.Art.Nr[not]=`), "1 0");
  assert.deepEqual((await box.get(`/v1/aggregate/goods?sum=${vat}`)).items[0].sum, { "Total incl. VAT": 12.5 });
  assertProblem(await box.request("POST", "/v1/records/goods", { "Art.Nr": "a" }), 409, "not_unique");
  const ops = [{ op: "increment", collection: "goods", id: "0", field: "Total incl. VAT", by: 1 }];
  await box.post("/v1/transactions", { ops });
  const { text } = await box.request("GET", `/v1/export/goods?format=csv&fields=Art.Nr,${vat}&where.@id[lt]=2`);
  assert.deepEqual(text.trim().split("\r\n").slice(1), ["b,3.5", "a,10"]);
});

test("a total is right or refused, and what is skipped is counted", async (t) => {
  const box = await startBox(t);
  const totals = [10, "500.00", 20.5, "", null, undefined, true, 1];
  await storeAll(
    box,
    "orders",
    totals.map((total, n) => ({ till: n < 3 ? 1 : n < 6 ? 2 : 3, total })),
  );
  const ask = (query) => box.request("GET", `/v1/aggregate/orders?${query}`);
  for (const total of ["sum", "avg", "max"]) {
    const reply = await ask(`${total}=total`);
    assertProblem(reply, 422, "invalid_value", /total of the record 1 is "500.00"/);
    assert.match(reply.json.hint, /skip_invalid=true/);
  }
  assertProblem(await ask("sum=total&where.@id=1"), 422, "invalid_value");
  assert.deepEqual((await ask("group_by=till&sum=total&avg=total&skip_invalid=true")).json, {
    items: [
      { group: { till: 1 }, count: 3, sum: { total: 30.5 }, avg: { total: 15.25 }, left_out: { total: 1 } },
      { group: { till: 2 }, count: 3, sum: { total: null }, avg: { total: null } },
      { group: { till: 3 }, count: 2, sum: { total: 1 }, avg: { total: 1 }, left_out: { total: 1 } },
    ],
    left_out: 2,
  });
  assert.deepEqual((await ask("sum=total&min=total&where.total=")).json.items, [
    { group: {}, count: 3, sum: { total: null }, min: { total: null } },
  ]);
  const words = ["records", "aggregate", "orders", "--avg", "total", "--skip-invalid", "--url", box.url];
  assert.match((await outboxd(t, words)).stdout, /^count +avg\(total\)\n8 +10\.5\nLeft out 2 invalid values\.\n$/);
});

test("times are grouped by the calendar of the query's zone", async (t) => {
  const box = await startBox(t, { config: 'time_zone = "Europe/Berlin"\n' });
  // Clocks in Berlin went back at 01:00 UTC on 25 October 2026.
  const times = ["2026-10-25T00:30:00Z", "2026-10-25T02:30:00+01:00", "2026-12-31T23:30:00Z", "2027-01-04", ""];
  await storeAll(
    box,
    "readings",
    times.map((at) => ({ at })),
  );
  const groups = async (term, more = "") =>
    (await box.get(`/v1/aggregate/readings?group_by=${term}${more}`)).items
      .map(({ group, count }) => `${group[term.replace(/^-/, "")]} ${count}`)
      .join(", ");
  assert.equal(
    await groups("at:hour"),
    "null 1, 2026-10-25T02:00:00+02:00 1, 2026-10-25T02:00:00+01:00 1, 2027-01-01T00:00:00+01:00 1, 2027-01-04T00:00:00+01:00 1",
  );
  assert.equal(await groups("at:minute", "&where.@id=0&tz=Asia/Kolkata"), "2026-10-25T06:00:00+05:30 1");
  assert.equal(await groups("at:day"), "null 1, 2026-10-25 2, 2027-01-01 1, 2027-01-04 1");
  assert.equal(await groups("at:week"), "null 1, 2026-W43 2, 2026-W53 1, 2027-W01 1");
  assert.equal(await groups("-at:month", "&tz=UTC"), "2027-01 1, 2026-12 1, 2026-10 2, null 1");
  assert.equal(await groups("at:year"), "null 1, 2026 2, 2027 2");
  assert.equal(await ids(box, "readings?where.at=2027-01-01"), "2");
  assert.equal(await ids(box, "readings?where.at=2027-01-01&tz=UTC"), "");
  const [{ min, max }] = (await box.get("/v1/aggregate/readings?min=at&max=at&where.at[lte]=2026-10-25")).items;
  assert.deepEqual([min.at, max.at], times.slice(0, 2));

  const day = (await box.list("/v1/records/readings"))[0].created_at.slice(0, 10);
  assert.equal(await groups("@created_at:day", `&tz=UTC&where.@created_at=${day}`), `${day} 5`);
  const words = ["records", "aggregate", "readings", "--group-by", "at:year", "--tz", "UTC", "--url", box.url];
  assert.match((await outboxd(t, words)).stdout, /\n2026 +3\n2027 +1\n$/);

  await box.put("/v1/records/readings/odd", { at: "yesterday" });
  for (const [query, code, cause] of [
    ["group_by=at:day", "invalid_value", /record odd is "yesterday"/],
    ["group_by=at:days", "invalid_parameter", /minute, hour/],
    ["group_by=@created_at:decade", "invalid_parameter", /minute, hour/],
    ["tz=Berlin", "invalid_parameter", /not a time zone/],
  ]) {
    assertProblem(await box.request("GET", `/v1/aggregate/readings?${query}`), 422, code, cause);
  }
  assert.equal((await box.get("/v1/aggregate/readings?group_by=at:day&skip_invalid=true")).left_out, 1);
});

test("@id and lists of types have their evident meaning, and what can match nothing is refused", async (t) => {
  const box = await startBox(t);
  await storeAll(
    box,
    "a",
    range(12).map((n) => ({ "@id": `own${n}` })),
  );
  for (const [query, expected] of [
    ["where.@id=7", "7"],
    ['where={"@id":7}', "7"],
    ["where.@id[in]=9,10,1,77", "1 10 9"],
    ["where.@id[gt]=1&where.@id[lte]=2&sort=-@id", "2 11 10"],
    ["where..@id=own3", "3"],
  ]) {
    assert.equal(await ids(box, `a?${query}`), expected, query);
  }
  for (const name of ["b", "c"]) await box.put(`/v1/records/${name}/1`, {});
  assert.equal((await box.list("/v1/events?type=b.*,c.created")).length, 2);
  for (const [target, cause] of [
    ["events?type=a.*;b.*", /not a type/],
    ["events/stream?type=a.*,", /not a type/],
    ["scheduled?type=a%20b", /not a type/],
    ["records/a?where.n[gt]=", /needs a value/],
    ["records/a?where.n[gt]=1&where.n[lt]=x", /can match nothing/],
    ["records/a?where.n=1&where.n[exists]=false", /can match nothing/],
    ["records/a?where.@id=", /every record has one/],
    ["records/a?where.lines[*].sku=tea", /between dots/],
  ]) {
    assertProblem(await box.request("GET", `/v1/${target}`), 422, "invalid_parameter", cause);
  }
});

test("neither an index nor the table's order changes an answer about dates, times, ids and dotted names", async (t) => {
  let state = 20270102;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % count;
  };
  const pick = (list) => list[below(list.length)];
  // Around a night in which clocks change, in Europe and on Lord Howe Island.
  const time = () => {
    const text = new Date(Date.parse(pick(["2026-10-24", "2026-10-03"])) + below(96) * 1_800_000).toISOString();
    const local = text.slice(0, 19);
    return pick([
      text,
      text.slice(0, 10),
      local.replace("T", " "),
      `${local}+14:00`,
      `${local}-09:30`,
      `${local}.0001Z`,
    ]);
  };
  const records = range(1100).map(() => ({
    "seen.at": below(8) > 0 ? time() : pick(["", null, undefined, "2026-10", "soon", 7]),
    till: below(3),
    n: below(1000) / 8,
  }));
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  for (const name of ["plain", "indexed"]) await storeAll(box, name, records);
  await box.put("/v1/collections/indexed", { indexes: [["seen.at"], ["till", "-seen.at"], ["-@id"], ["till", "@id"]] });
  await built(box, "indexed");

  const operator = () => pick(["", "[not]", "[gt]", "[gte]", "[lt]", "[lte]", "[after]", "[before]"]);
  let answered = 0;
  for (const _ of range(120)) {
    const query = new URLSearchParams({
      tz: pick(["UTC", "Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe"]),
    });
    const conditions = [
      [`seen.at${operator()}`, time()],
      [`seen.at${operator()}`, time()],
      pick([
        ["seen.at[in]", [time(), time(), time(), "soon"]],
        ["seen.at", ""],
        ["seen.at[gte]", pick(["2026-10", "2026-1"])],
      ]),
      ["till", below(3)],
      [`@id${pick(["[gt]", "[gte]", "[lt]", "[lte]"])}`, below(1100)],
    ];
    for (const [name, value] of conditions.filter(() => below(5) < 2)) query.set(`where.${name}`, value);
    const both = async (more, read) => {
      const [plain, indexed] = await Promise.all(["plain", "indexed"].map((name) => read(`${name}?${query}&${more}`)));
      assert.deepEqual(indexed, plain, `${query}&${more}`);
      return plain;
    };
    const sort = pick(["seen.at", "-seen.at", "till,-seen.at", "-@id", "till,@id"]);
    const listed = (await both(`sort=${sort}`, (target) => ids(box, target, 200 + below(400)))).match(/\d+/g) ?? [];
    const unit = pick(["hour", "day", "week"]);
    const totals = `group_by=seen.at:${unit}&avg=n&min=seen.at&max=@id&skip_invalid=true`;
    const { items } = await both(totals, (target) => box.get(`/v1/aggregate/${target}`));
    assert.equal(
      items.reduce((sum, { count }) => sum + count, 0),
      listed.length,
    );
    answered += Number(listed.length > 0);
  }
  assert.ok(answered > 60);
});

test("a long export, which two threads read, has each match once and in order", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  const numbers = range(6000);
  await storeAll(
    box,
    "sales",
    numbers.map((n) => ({ n })),
  );
  const byId = (list) => list.map(String).sort();
  for (const [query, expected] of [
    ["", byId(numbers)],
    ["&sort=-@id&where.@id[gt]=2", byId(numbers.filter((n) => `${n}` > "2")).reverse()],
    ["&sort=-n&where.n[gte]=10", numbers.slice(10).map(String).reverse()],
  ]) {
    const { text } = await box.request("GET", `/v1/export/sales?format=csv&fields=id${query}`);
    assert.deepEqual(text.trim().split("\r\n").slice(1), expected, query);
  }
});

test("a month is taken whole, an ill-written date is refused, and numbers as text are ordered by value", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/collections/indexed", { indexes: [["day"]] });
  for (const name of ["plain", "indexed"]) {
    await storeAll(box, name, [
      { day: "2027-01-02", price: "500.00", till: "" },
      { day: "2027-01-31T12:00:00Z", price: "9.00" },
      { day: "2027-02-01", price: "n/a", till: null },
      { day: "2027-01", till: 1 },
    ]);
    assert.equal(await ids(box, `${name}?tz=UTC&where.day=2027-01`), "0 1 3");
    assert.equal(await ids(box, `${name}?tz=UTC&where.day[lte]=2027-01`), "0 1 3");
    assert.equal(await ids(box, `${name}?tz=UTC&where.day[gt]=2027-01`), "2");
  }
  for (const condition of ["day[lt]=2027-1-5", "day[lt]=05.01.2027", "@seq[gt]=0", "@created_at:day=2027-01-02"]) {
    assert.equal((await box.request("DELETE", `/v1/records/plain?where.${condition}`)).status, 422, condition);
  }
  const [blank] = (await box.get("/v1/aggregate/plain?group_by=till&min=price&max=price")).items;
  assert.deepEqual(blank, { group: { till: null }, count: 3, min: { price: "9.00" }, max: { price: "500.00" } });
});
