package hadoop

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// Reasons that both schedulers have.
const (
	noReservationSystem = "there is no booking of capacity ahead of time; a reservation in Heddle is a slice of a node"
	noLimitByUser       = "one limit on running apps covers every user, and none can have their own"
	defaultBindsRoot    = "YARN applies this default to every queue that has no value of its own, root included, so it bounds the whole cluster"
)

// reason explains the settings whose names match a pattern.
type reason struct {
	pattern *regexp.Regexp
	text    string
}

type reasons []reason

func because(pattern, text string) reason { return reason{regexp.MustCompile(pattern), text} }

func (r reasons) explain(name string) (text string, ok bool) {
	for _, reason := range r {
		if reason.pattern.MatchString(name) {
			return reason.text, true
		}
	}
	return "", false
}

func unreadKeys() reasons {
	return reasons{
		because(`^mapred\.`, "it is a key of Hadoop 1, which YARN does not read"),
		because(`\.acl_submit_jobs$`, "YARN does not read this obsolete key, whose successor is acl_submit_applications"),
		because(`\.acl_administer_(jobs|queues)$`, "YARN does not read this obsolete key, whose successor is acl_administer_queue"),
		because(`node-label`, "labels only select nodes, and have no capacities or defaults; give tasks a selector, and set nodes aside with heddle reserve"),
		because(`reservable$|reservation-|show-reservations|acl_\w+_reservations|(average|instantaneous-max)-capacity`, noReservationSystem),
		because(`\.user\..+\.max-parallel-apps$`, noLimitByUser),
		because(`priority`, "each job gives its own priority, up to maxPriority, and queues have none"),
		because(`default-application-lifetime$`, "maxLifetime is the one limit on an app's life, and comes from maximum-application-lifetime"),
		because(`size-?based-?weight$`, "a fair leaf gives every app the same weight"),
		because(`per-node-heartbeat|schedule-asynchronously|multi-node|assignmultiple|max\.assign|continuous-scheduling|update-interval`, "work is placed as soon as it fits, and not on heartbeats"),
		because(`reservations-continue-look|rack-locality-full-reset`, "holds and waits for locality go by time, and have their own settings"),
		because(`intra-queue-preemption`, "within a leaf, only users.minShare and preemption.byPriority take containers, the latter if intra-queue-preemption.enabled is true"),
		because(`monitor\.policies`, "YARN runs these only for the Capacity Scheduler, and only if monitor.enable is true"),
		because(`preemption\.|waitTimeBefore`, "preemption takes what a claim needs at once; preemption.maxKills sets a pace"),
		because(`mapping-rule-json-file$`, "other files are never read; paste the rules into mapping-rule-json, and import again"),
		because(`queue-mappings$|app-name$|mapping-rule-json$`, "mapping-rule-format chooses the other sort of rules, so YARN does not read these"),
		because(`queue-auto-removal`, "a created leaf always goes once it has been idle for autoCreate.idle"),
		because(`parent-template|\.\*\.`, "only leaves are created, under the parents that the file lists, and this applies to none of them"),
		because(`template\.|auto-create-child-queue|auto-queue-creation-v2`, "the queue does not create children this way, or created leaves have no such setting"),
		because(`-allocation-(mb|vcores)$`, "YARN does not use it here, or uses the newer key for the same thing"),
		because(`^yarn\.admin\.acl$`, "cluster admins are given credentials, or are named in the acl.admin of root"),
		because(`fail-fast$`, "an app whose queue is gone never stops a restart"),
	}
}

// capacityKeys are those of a queue that the importer reads.
func capacityKeys() []string {
	return []string{
		"minimum-user-limit-percent", "user-limit-factor", "maximum-applications", "maximum-am-resource-percent", "ordering-policy",
		"queues", "capacity", "maximum-capacity", "max-parallel-apps", "maximum-allocation", "maximum-allocation-mb", "maximum-allocation-vcores",
		"state", "acl_submit_applications", "acl_administer_queue", "disable_preemption", "maximum-application-lifetime",
	}
}

// explainKeys returns a function that says why a property is not imported, and files it under its queue.
func (im *importer) explainKeys() func(*setting) string {
	known := unreadKeys()
	return func(s *setting) string {
		queue, rest := im.queueOfKey(s.name)
		if queue == nil {
			if text, ok := known.explain(s.name); ok {
				return text
			}
			return "Heddle has no such setting"
		}
		s.queue = queue.Path
		if text, ok := known.explain("." + rest); ok {
			return text
		}
		return explainQueueKey(queue, rest)
	}
}

// queueOfKey returns the deepest queue that a key starts with, and the rest of the key.
func (im *importer) queueOfKey(key string) (queue *config.Queue, rest string) {
	rest, ok := strings.CutPrefix(key, capacityPrefix+"root.")
	if !ok {
		return nil, key
	}
	for queue = im.cfg.Root; ; {
		name, after, more := strings.Cut(rest, ".")
		child := im.queues[queue.Path.Child(queueName(name))]
		if !more || child == nil {
			return queue, rest
		}
		queue, rest = child, after
	}
}

func explainQueueKey(queue *config.Queue, key string) string {
	first, _, nested := strings.Cut(key, ".")
	last := config.Path(key).Name()
	nearest, near := yamldoc.Nearest(last, capacityKeys())
	switch {
	case nested && nearest == last:
		return fmt.Sprintf("%s is not among the queues of %s, so YARN does not read it", yamldoc.Quote(first), queue.Path)
	case nearest == key && !queue.IsLeaf():
		return "YARN reads it on leaves alone, and they do not inherit it"
	case near && !nested && nearest != key:
		return fmt.Sprintf("the key is not known; did you mean %s?", nearest)
	}
	return "Heddle has no such setting"
}

func unreadElements() reasons {
	return reasons{
		because(`^(min|max)(Maps|Reduces)$|Jobs(Default)?$|^defaultPoolSchedulingMode$`, "it is a setting of Hadoop 1, which YARN does not read"),
		because(`(?i)reservation`, noReservationSystem),
		because(`QueryLimit$|^onlyCoordinators$`, "it is a setting of Impala, which YARN does not read"),
	}
}
