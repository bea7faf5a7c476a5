"""Has three tasks, each of which notes its start in a directory, and then waits for a file there."""
import os
import sys
import time

from pyspark import SparkContext

home = sys.argv[1]


def square(number):
    open(os.path.join(home, "started-" + os.environ["CONTAINER_ID"]), "w").close()
    while not os.path.exists(os.path.join(home, "finish")):
        time.sleep(0.1)
    return number * number


with SparkContext(appName="wait") as spark:
    print("answer:", spark.parallelize([1, 2, 3], 3).map(square).sum())
