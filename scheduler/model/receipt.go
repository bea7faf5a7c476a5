package model

import (
	"github.com/heddle-sched/heddle/config"
)

// ClaimRule names the rule under which a container was taken.
type ClaimRule string

// The rules.
const (
	ByEntitlement ClaimRule = "entitlement" // between queues
	ByGuarantee   ClaimRule = "guarantee"   // the same, though it leaves the victim under its entitlement
	ByShare       ClaimRule = "share"       // the same, for a claimant within its share; or between the apps of a fair leaf
	ByNodeShare   ClaimRule = "node-share"  // by parts of the nodes that suit the claimant
	ByRelocation  ClaimRule = "relocation"  // the victim can restart at once on another node
	ByFairShare   ClaimRule = "fair-share"  // between the apps of a fair leaf
	ByMinShare    ClaimRule = "min-share"   // between the users of a leaf
	ByPriority    ClaimRule = "priority"    // between the apps of a leaf
)

// KeptReceipts is how many receipts an app keeps.
const KeptReceipts = 1000

// Receipt accounts for one preempted container.
type Receipt struct {
	Container ContainerID
	Node      NodeID
	Rule      ClaimRule
	// Victim and Claimant have the numbers that the rule compared when the mark was made.
	Victim, Claimant Party
	Resources        Amounts
	// Killed is 0 in observe-only mode.
	Marked, Killed Time
	// LostSeconds is Resources times the seconds for which the container had run.
	LostSeconds Amounts
}

// Party is one side of a preemption.
type Party struct {
	App      AppID
	User     config.User
	Queue    config.Path
	Priority int32
	// Held and Entitled are the queue's, the app's or the user's, as the rule has it. Held has
	// earlier marks deducted for a victim, and earlier claims added for a claimant.
	Held, Entitled Amounts
}
