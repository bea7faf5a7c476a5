package config

import (
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// Weights and multiples stay within these bounds, so that no ratio of them overflows.
const (
	minFactor = 1e-6
	maxFactor = 1e9
)

// portion reads what a queue gets of its parent.
func (p *parser) portion(fields yamldoc.Fields, parent, queue *Queue) {
	if guarantee := fields.Get("guarantee"); dividable(guarantee, parent) {
		queue.Guarantee = p.size(guarantee)
	}
	readWeight(fields.Get("weight"), parent, queue)
}

func readWeight(node yamldoc.Node, parent, queue *Queue) {
	if !dividable(node, parent) {
		return
	}
	queue.Weight = node.Number(queue.Weight, 0, maxFactor)
	if queue.Weight != 0 && queue.Weight < minFactor {
		node.Fail("the weight is too small to tell from 0", "write 0, or at least 0.000001")
	}
}

// dividable refuses a guarantee or a weight under a parent that does not divide its share.
func dividable(node yamldoc.Node, parent *Queue) bool {
	if node.IsSet() && parent.Policy == FIFO {
		node.Fail(fmt.Sprintf("%s is a fifo queue, whose children all use its whole share", parent.Path),
			"remove the key, or set the parent's policy to capacity or fair")
		return false
	}
	return true
}

// settings reads the keys that every queue and template may have, over what it inherits.
func (p *parser) settings(fields yamldoc.Fields, queue *Queue) {
	queue.Policy = yamldoc.Enum(fields.Get("policy"), queue.Policy, Capacity, Fair, FIFO)
	queue.Order = yamldoc.Enum(fields.Get("order"), queue.Order, Oldest, Shortest)
	queue.Strict = fields.Get("strict").Bool(queue.Strict)
	readState(fields.Get("state"), queue)
	queue.Max = p.size(fields.Get("max"))
	queue.MaxContainer = overlay(queue.MaxContainer, p.resources(fields.Get("maxContainer")))
	queue.MaxApps = readLimit(fields.Get("maxApps"))
	queue.MaxRunningApps = readLimit(fields.Get("maxRunningApps"))
	queue.MaxLifetime = fields.Get("maxLifetime").Duration(queue.MaxLifetime)
	if most := fields.Get("maxPriority").Int(-1, 0, math.MaxInt32); most >= 0 {
		queue.MaxPriority = new(int32(most))
	}
	queue.MaxMasterShare = readPercent(fields.Get("maxMasterShare"), queue.MaxMasterShare)
	p.users(fields.Get("users"), &queue.Users)
	queue.ACL = readACL(fields.Get("acl"))
	readQueuePreemption(fields.Get("preemption"), &queue.Preemption)
	readHistory(fields.Get("history"), &queue.History)
}

func readHistory(node yamldoc.Node, history *History) {
	if node.IsScalar() {
		node.Fail("expected settings, found "+yamldoc.Quote(node.Verbatim()), "write history: {halfLife: 7d}, or {halfLife: 0} for none")
		return
	}
	history.HalfLife = node.Fields("halfLife").Get("halfLife").Duration(history.HalfLife)
}

func readState(node yamldoc.Node, queue *Queue) {
	switch yamldoc.Enum(node, "", "running", "stopped") {
	case "stopped":
		queue.Stopped = true
	case "running":
		if queue.Stopped {
			node.Fail("a queue cannot be running while its parent is stopped", "remove the key, or stop the siblings in place of the parent")
		}
	}
}

func readQueuePreemption(node yamldoc.Node, preemption *QueuePreemption) {
	fields := node.Fields("protected", "byPriority", "after", "threshold", "minRuntime")
	protected := fields.Get("protected").Bool(preemption.Protected)
	if preemption.Protected && !protected {
		fields.Get("protected").Fail("a protected parent covers every queue under it", "remove the key, or protect the siblings in place of the parent")
	}
	preemption.Protected = preemption.Protected || protected
	preemption.ByPriority = fields.Get("byPriority").Bool(preemption.ByPriority)
	readClaimTiming(fields, preemption)
}

func readLimit(node yamldoc.Node) *int {
	if limit := node.Int(-1, 0, maxCount); limit >= 0 {
		return &limit
	}
	return nil
}

// overlay returns inherited with own written over it, and changes neither.
func overlay[M ~map[K]V, K comparable, V any](inherited, own M) M {
	if len(own) == 0 {
		return inherited
	}
	merged := make(M, len(inherited)+len(own))
	maps.Copy(merged, inherited)
	maps.Copy(merged, own)
	return merged
}

func (p *parser) users(node yamldoc.Node, users *Users) {
	fields := node.Fields("minShare", "max", "maxRunningApps", "weights")
	users.MinShare = readPercent(fields.Get("minShare"), users.MinShare)
	users.MaxRunningApps = readLimit(fields.Get("maxRunningApps"))
	if most := fields.Get("max"); most.IsScalar() {
		users.MaxMultiple = readMultiple(most)
	} else {
		users.Max = p.resources(most)
	}
	p.userWeightsOver(fields.Get("weights"), users)
}

func readMultiple(node yamldoc.Node) float64 {
	text := strings.TrimSpace(node.Text(""))
	factor := strings.TrimRight(text, "xX×")
	multiple, ok := yamldoc.ParseNumber(factor)
	if !ok || factor == text || multiple < minFactor || multiple > maxFactor {
		node.Fail(yamldoc.Quote(text)+" is neither a multiple of the queue's share nor amounts",
			"write a multiple above 0, as in 2x or 0.5x, or amounts, as in {cpu: 16}")
		return 0
	}
	return multiple
}

func (p *parser) userWeightsOver(node yamldoc.Node, users *Users) {
	entries := node.Entries()
	if len(entries) == 0 || p.userWeights > maxUserWeights {
		return
	}
	p.userWeights += len(users.Weights) + len(entries)
	if p.userWeights > maxUserWeights {
		node.Fail(fmt.Sprintf("the queues that set user weights hold more than %d, with those that they inherit", maxUserWeights),
			"set them once, on a common parent")
		return
	}
	own := make(map[User]float64, len(entries))
	for _, entry := range entries {
		if entry.Key == "" || strings.Contains(entry.Key, "*") {
			entry.Value.Fail(yamldoc.Quote(entry.Key)+" is not the name of a user", "name each user; those left out have weight 1")
		} else if entry.Value.IsSet() {
			own[User(entry.Key)] = entry.Value.Number(1, minFactor, maxFactor)
		}
	}
	users.Weights = overlay(users.Weights, own)
}

func readACL(node yamldoc.Node) ACL {
	fields := node.Fields("submit", "admin")
	return ACL{Submit: readAccess(fields.Get("submit")), Admin: readAccess(fields.Get("admin"))}
}

func readAccess(node yamldoc.Node) *Access {
	if !node.Exists() {
		return nil
	}
	access := &Access{}
	if node.IsScalar() || node.IsList() {
		node.Fail("expected users and groups", `write them as in {users: [ana], groups: [eng]}, or {users: ["*"]} for everyone`)
		return access
	}
	fields := node.Fields("users", "groups")
	for _, item := range fields.Get("users").Names() {
		access.Users = append(access.Users, checkUser(item, item.Verbatim()))
	}
	for _, item := range fields.Get("groups").Names() {
		access.Groups = append(access.Groups, checkGroup(item, item.Verbatim()))
	}
	return access
}

// checkUser refuses a name that looks like a pattern, since it would silently match nobody.
func checkUser(node yamldoc.Node, name string) User {
	if User(name) != Everyone && strings.Contains(name, "*") {
		node.Fail(yamldoc.Quote(name)+" is a pattern, and users match by their whole name", `name the user or a group, or write "*" for everyone`)
	}
	return User(name)
}

func checkGroup(node yamldoc.Node, name string) Group {
	if strings.Contains(name, "*") {
		node.Fail(yamldoc.Quote(name)+" is a pattern, and groups match by their whole name", `name the group; the user "*" stands for everyone`)
	}
	return Group(name)
}
