"""Fails in its driver."""
from pyspark import SparkContext


def load_the_ledger():
    raise ValueError("the ledger is empty")


spark = SparkContext(appName="fail")
load_the_ledger()
