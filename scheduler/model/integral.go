package model

import (
	"math"
	"math/bits"
	"time"
)

// Integral is an amount times nanoseconds, in 128 bits. It is exact, because a counter that is
// summed in another order after a restart must not come out lower: Prometheus would see a reset.
type Integral struct{ High, Low uint64 }

const lowRange = 1 << 64

// IntegralOf returns that of an amount over some time, or 0 if either is negative.
func IntegralOf(amount int64, elapsed time.Duration) (i Integral) {
	if amount > 0 && elapsed > 0 {
		i.High, i.Low = bits.Mul64(uint64(amount), uint64(elapsed))
	}
	return i
}

// IntegralOfSeconds is the inverse of Seconds.
func IntegralOfSeconds(seconds float64) Integral {
	nanoseconds := math.Round(max(seconds, 0) * float64(time.Second))
	return Integral{uint64(nanoseconds / lowRange), uint64(math.Mod(nanoseconds, lowRange))}
}

// Seconds returns the amount times seconds.
func (i Integral) Seconds() float64 {
	return (float64(i.High)*lowRange + float64(i.Low)) / float64(time.Second)
}

// Add adds other to i.
func (i *Integral) Add(other Integral) {
	var carry uint64
	i.Low, carry = bits.Add64(i.Low, other.Low, 0)
	i.High += other.High + carry
}

// Since returns what has been added since an earlier reading. One that has fallen counts from 0.
func (i Integral) Since(earlier Integral) Integral {
	low, borrow := bits.Sub64(i.Low, earlier.Low, 0)
	high, borrow := bits.Sub64(i.High, earlier.High, borrow)
	if borrow != 0 {
		return i
	}
	return Integral{high, low}
}
