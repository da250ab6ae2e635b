"""A program that knows the API only through the client generated from /openapi.json."""

import json
import sys

from outboxd_client import Client, models
from outboxd_client.api.destinations import put_destination
from outboxd_client.api.records import (
    aggregate_records,
    create_record,
    list_records,
    put_collection,
    transact,
)
from outboxd_client.api.workers import ack_events, receive_events

box = Client(base_url=sys.argv[1])


def call(route, *path, **arguments):
    reply = route.sync(*path, client=box, **arguments)
    assert not isinstance(reply, models.Problem), reply
    return reply


settings = {"ids": "sequence", "indexes": [["total"]]}
call(put_collection, "orders", body=models.CollectionSettings.from_dict(settings))
packing = models.PullDestination(kind="pull", events=["orders.created"])
assert call(put_destination, "packing", body=packing).name == "packing"
call(create_record, "orders", body=models.Record.from_dict({"till": 1, "total": 12.5}))
order = {"op": "put", "collection": "orders", "data": {"till": 1, "total": 100}}
stock = {"op": "increment", "collection": "stock", "id": "tea"}
stock |= {"field": "sold", "by": 2, "create": True}
sale = call(transact, body=models.Transaction.from_dict({"ops": [order, stock]}))

where = json.dumps({"total": {"gte": 10}})
listed = call(list_records, "orders", where=where, sort="-total")
report = call(aggregate_records, "orders", group_by="till", sum_="total")
pulled = call(receive_events, "packing", body=models.Receive(wait="20s"))
receipts = models.Ack(receipts=[item.receipt for item in pulled.items])
acked = call(ack_events, "packing", body=receipts)

seen = {
    "pulled": [[item.event.type_ for item in pulled.items], acked.acked],
    "sold": [receipt.to_dict().get("value") for receipt in sale.results],
    "totals": [[item.id, item.data["total"]] for item in listed.items],
    "report": [
        [row.group["till"], row.count, row.sum_["total"]] for row in report.items
    ],
}
json.dump(seen, sys.stdout)
