"""Made-up sales records for the CSV, JSON Lines and join workloads."""

import random
from collections.abc import Iterator
from typing import NamedTuple

ORDERS_PER_CUSTOMER = 20


class Order(NamedTuple):
    order: int
    customer: int
    product: str
    day: str
    cents: int


def customer_count(order_count: int) -> int:
    return order_count // ORDERS_PER_CUSTOMER + 1


def orders(count: int) -> Iterator[Order]:
    draw, customers = random.Random(5).randrange, customer_count(count)
    for number in range(count):
        day = f"2026-{draw(1, 13):02}-{draw(1, 29):02}"
        yield Order(number, draw(customers), f"product-{draw(10_000)}", day, draw(1, 50_000))


def as_csv(fields: tuple[object, ...]) -> str:
    return ",".join(map(str, fields)) + "\n"
