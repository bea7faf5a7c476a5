// Package recent keeps the decayed usage of those who share something: the children of a queue, or
// the users of a leaf. Every operation takes constant time, however many they are.
//
// This package is not an API: it may change in any release.
package recent

import (
	"math"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Amount is resources, with their dominant share of the cluster as it was when they were held.
type Amount struct {
	Resources vec.Portion
	Share     float64
}

// Usage is what has been held over time, where each second counts half as much after a half-life.
type Usage struct {
	HalfLife time.Duration
	// Seconds is the usage until At, and Held what has been held since.
	At            model.Time
	Seconds, Held Amount
}

// Advance brings the usage up to a later time.
func (u *Usage) Advance(now model.Time) {
	if now > u.At && u.HalfLife > 0 {
		lifetime := u.HalfLife.Seconds() / math.Ln2
		decayed := -math.Expm1(-now.Sub(u.At).Seconds() / lifetime)
		for k := range u.Seconds.Resources {
			u.Seconds.Resources[k] += (u.Held.Resources[k]*lifetime - u.Seconds.Resources[k]) * decayed
		}
		u.Seconds.Share += (u.Held.Share*lifetime - u.Seconds.Share) * decayed
	}
	u.At = now
}

// Member is one of those who share.
type Member struct {
	Usage
	Weight float64
}

// Group sums the members that are at work. Those that are idle bear on nobody else.
type Group struct {
	sum     Member
	members int
}

// Join adds a member, which must not change until it leaves.
func (g *Group) Join(m *Member, now model.Time) { g.add(m, now, 1) }

// Leave takes a member out again.
func (g *Group) Leave(m *Member, now model.Time) { g.add(m, now, -1) }

func (g *Group) add(m *Member, now model.Time, sign int) {
	m.Advance(now)
	g.sum.Advance(now)
	g.members += sign
	g.sum.HalfLife = m.HalfLife
	g.sum.Weight += float64(sign) * m.Weight
	g.sum.Seconds.Share += float64(sign) * m.Seconds.Share
	g.sum.Held.Share += float64(sign) * m.Held.Share
	if g.members == 0 {
		g.sum = Member{} // Rounding errors end here.
	}
}

// Past compares a member with all those at work. One that is idle is taken as if it had joined.
func (g Group) Past(m Member, joined bool, now model.Time) policy.Past {
	if !joined {
		g.Join(&m, now)
	}
	m.Advance(now)
	g.sum.Advance(now)
	return policy.Past{Used: fraction(m.Seconds.Share, g.sum.Seconds.Share), Part: fraction(m.Weight, g.sum.Weight)}
}

func fraction(part, whole float64) float64 {
	if part <= 0 {
		return 0
	}
	return part / max(whole, part)
}
