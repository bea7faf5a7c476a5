"""Counts words through a shuffle, with a file and an archive that only --files and --archives can bring."""
import os
import pwd

from pyspark import SparkContext


def words(_):
    with open("words.txt") as plain, open("more/inner/words.txt") as packed:
        return (plain.read() + packed.read()).split()


def account(_=None):
    return pwd.getpwuid(os.getuid()).pw_name


with SparkContext(appName="count") as spark:
    counts = spark.parallelize(range(4), 4).flatMap(words).map(lambda word: (word, 1)).reduceByKey(lambda a, b: a + b, 3)
    print("answer:", sorted(counts.collect()))
    print("accounts:", account(), *set(spark.parallelize(range(2), 2).map(account).collect()))
