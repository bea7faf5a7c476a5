package scheduler

import "time"

// restPerApp keeps a long backlog, under limits or a fifo parent, from being walked for every
// release: the walks get about a tenth of the loop's time. Users' shares then lag by a tenth of a
// second for each 10,000 apps.
const restPerApp = 10 * time.Microsecond

// updateUserShares follows the moves of users' limits that come with no grant or release: another
// user arriving, or a sibling queue wanting less. It runs before a batch of placements and after,
// never between two of them.
func (bl *backlog) updateUserShares() {
	if len(bl.tree.minShareLeaves) == 0 {
		return
	}
	if bl.now != bl.tree.userSharesAt && !bl.waited(bl.tree.userSharesDue, 0) {
		return
	}
	bl.tree.appsWalked = 0
	bl.tree.entitle()
	bl.tree.userSharesAt, bl.tree.userSharesDue = bl.now, bl.now.Add(time.Duration(bl.tree.appsWalked)*restPerApp)
	for _, leaf := range bl.tree.minShareLeaves {
		if leaf.usersDivided {
			continue
		}
		leaf.usersDivided, leaf.userBasis, leaf.userWeights = true, leaf.Entitlement, 0
		for _, u := range leaf.users {
			if u.Apps() > 0 {
				leaf.userWeights += leaf.Spec.Users.Weight(u.user)
			}
		}
		for _, u := range leaf.users {
			bl.updateYield(u)
		}
	}
	bl.tree.rerankTouched()
}

func (bl *backlog) updateYield(u *userUsage) {
	if yields := u.atShare(); yields != u.yields {
		u.yields = yields
		bl.rerankUser(u)
	}
}
