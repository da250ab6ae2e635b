// A program that knows the API only through the types generated from /openapi.json.
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

export async function runShop(baseUrl: string) {
  const box = createClient<paths>({ baseUrl });
  const orders = { collection: "orders" };
  await box.PUT("/v1/collections/{name}", {
    params: { path: { name: "orders" } },
    body: { ids: "sequence", indexes: [["total"]], schema: { type: "object", required: ["total"] } },
  });
  const worker = { params: { path: { name: "packing" } } };
  await box.PUT("/v1/destinations/{name}", { ...worker, body: { kind: "pull", events: ["orders.created"] } });
  await box.POST("/v1/records/{collection}", { params: { path: orders }, body: { till: 1, total: 12.5 } });
  const sale = await box.POST("/v1/transactions", {
    body: {
      ops: [
        { op: "put", collection: "orders", data: { till: 1, total: 100 } },
        { op: "increment", collection: "stock", id: "tea", field: "sold", by: 2, create: true },
      ],
    },
  });
  const where = JSON.stringify({ total: { gte: 10 } });
  const list = await box.GET("/v1/records/{collection}", { params: { path: orders, query: { where, sort: "-total" } } });
  const report = await box.GET("/v1/aggregate/{collection}", {
    params: { path: orders, query: { group_by: "till", sum: "total" } },
  });
  const pulled = await box.POST("/v1/destinations/{name}/receive", { ...worker, body: { wait: "20s" } });
  const receipts = pulled.data?.items.map((item) => item.receipt) ?? [];
  const acked = await box.POST("/v1/destinations/{name}/ack", { ...worker, body: { receipts } });
  return {
    pulled: [pulled.data?.items.map((item) => item.event.type), acked.data?.acked],
    sold: sale.data?.results.map((receipt) => ("value" in receipt ? receipt.value : null)),
    totals: list.data?.items.map((item) => [item.id, item.data.total]),
    report: report.data?.items.map((item) => [item.group.till, item.count, item.sum?.total]),
  };
}
