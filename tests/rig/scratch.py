"""The files that the examples in the docs name."""

import gzip

ORDERS = """\
order_id,id,customer_id,email,country,status,total,net_total
1,1,7,ana@example.com,USA,PAID,19.90,18.00
2,2,7,ben@example.com,CAN,NEW,54.00,50.00
3,3,8,chloe@example.org,USA,SHIPPED,7.25,7.00
"""
FLIGHTS = "carrier,delay\nAA,3\nUA,NA\nDL,12\n"

FILES = {
    "lakegate.toml": """\
lake = "lake"

[datasets.orders]
rules = "orders.dqdl"
table = "sales.orders"

[crawlers.iot]
layout = "*/{yyyy}/{MM}/{dd}"
keep = "3 months"
""",
    "orders.dqdl": 'Rules = [ IsUnique "order_id", ColumnValues "total" > 0, DetectAnomalies "RowCount" ]',
    "orders.csv": ORDERS,
    "orders/a.csv": ORDERS,
    "lake/landing/orders/a.csv": ORDERS + "4,4,9,dev@example.net,USA,PAID,-1.00,-1.00\n",
    "march.csv": FLIGHTS,
    "flights.csv.gz": gzip.compress(FLIGHTS.encode()),
    "sql/daily.sql": "CREATE TABLE marts.daily AS SELECT sum(total) AS revenue FROM sales.orders;",
    "stl_query.csv": "userid,query,pid,database,querytxt,starttime,endtime,aborted\n"
    "100,1,7,dev,INSERT INTO marts.totals SELECT total FROM sales.orders,"
    "2025-03-03 09:00:00,2025-03-03 09:00:01,0\n",
}
# What single pages need besides, which would slow down the others.
MORE_FILES = {"history.md": {f"lake/landing/orders/{day}.csv": ORDERS for day in range(12)}}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
