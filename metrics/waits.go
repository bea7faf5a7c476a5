package metrics

import (
	"math"
	"time"
)

// bucketsPerDoubling puts the middle of a bucket within 5% of any wait in it.
const bucketsPerDoubling = 8

// Waits is a histogram of how long apps waited for their first container. Histograms add up, which
// percentiles do not.
type Waits struct {
	// Seconds is the sum of all the waits.
	Seconds float64
	// Buckets has those that are not empty, shortest first.
	Buckets []WaitBucket
}

// WaitBucket counts waits of about one length. Number 0 is under 1 ms, and 255 is over six weeks.
type WaitBucket struct {
	Number uint8
	Count  uint64
}

// Observe adds one wait.
func (w *Waits) Observe(wait time.Duration) {
	bucket := WaitBucket{Count: 1}
	if wait >= time.Millisecond {
		doublings := math.Log2(float64(wait) / float64(time.Millisecond))
		bucket.Number = uint8(min(1+doublings*bucketsPerDoubling, math.MaxUint8))
	}
	w.Seconds += max(wait, 0).Seconds()
	w.AddBucket(bucket)
}

// AddBucket adds to a bucket's count, and leaves Seconds to the caller.
func (w *Waits) AddBucket(b WaitBucket) {
	// A report does this millions of times, and slices.BinarySearchFunc is not inlined.
	at, end := 0, len(w.Buckets)
	for at < end {
		if middle := (at + end) / 2; w.Buckets[middle].Number < b.Number {
			at = middle + 1
		} else {
			end = middle
		}
	}
	if at < len(w.Buckets) && w.Buckets[at].Number == b.Number {
		w.Buckets[at].Count += b.Count
		return
	}
	w.Buckets = append(w.Buckets, b)
	copy(w.Buckets[at+1:], w.Buckets[at:])
	w.Buckets[at] = b
}

// Add adds all of another histogram.
func (w *Waits) Add(other *Waits) {
	w.Seconds += other.Seconds
	for _, b := range other.Buckets {
		w.AddBucket(b)
	}
}

// Count returns the number of waits.
func (w *Waits) Count() (count uint64) {
	for _, b := range w.Buckets {
		count += b.Count
	}
	return count
}

// Mean returns the mean in seconds, or 0 if there are no waits.
func (w *Waits) Mean() float64 { return w.Seconds / float64(max(w.Count(), 1)) }

// Quantile returns the seconds that the given fraction of the waits do not exceed.
func (w *Waits) Quantile(fraction float64) float64 {
	if len(w.Buckets) <= 1 {
		return w.Mean()
	}
	rank, at := uint64(math.Ceil(fraction*float64(w.Count()))), 0
	for ; w.Buckets[at].Count < rank; at++ {
		rank -= w.Buckets[at].Count
	}
	if w.Buckets[at].Number == 0 {
		return 0
	}
	return math.Exp2((float64(w.Buckets[at].Number)-0.5)/bucketsPerDoubling) * time.Millisecond.Seconds()
}
