package metrics

import (
	"github.com/heddle-sched/heddle/resource"
)

// InUse is the cpu and memory that containers really use, as their nodes last measured them. Unlike
// the other gauges, it decides nothing.
type InUse struct{ CPU, Memory resource.Quantity }

// Add adds other to u, or with a sign of -1 takes it away.
func (u *InUse) Add(other InUse, sign int) {
	u.CPU += other.CPU * resource.Quantity(sign)
	u.Memory += other.Memory * resource.Quantity(sign)
}

// Measure replaces what one of the app's containers was last seen to use.
func (a *AppMetrics) Measure(before, now InUse) {
	now.Add(before, -1)
	for account := range a.accounts() {
		account.gauges.InUse.Add(now, 1)
	}
}
