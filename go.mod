module github.com/heddle-sched/heddle

go 1.26
