package scheduler

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

type (
	quantity = resource.Quantity
	vector   = resource.Vector
	portion  = vec.Portion
)

func plus(a vector, b *vector) vector {
	a.Add(b)
	return a
}

func minus(a vector, b *vector) vector {
	a.Sub(b)
	return a
}

func times(v *vector, count int) (product vector) {
	product.AddTimes(v, count)
	return product
}

func atLeastZero(v vector) vector {
	v.RaiseTo(&vector{})
	return v
}
