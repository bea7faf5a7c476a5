package yamldoc

import (
	"math"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/heddle-sched/heddle/resource"
)

// Nearest returns the choice that a word is most likely a slip for, if any is close.
func Nearest(word string, choices []string) (nearest string, ok bool) {
	if len(word) > maxQuoted {
		return "", false
	}
	word = strings.ToLower(word)
	least := math.MaxInt
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(word, lower)
		shorter := min(len(word), len(lower))
		slip := distance <= max(2, len(word)/3) && distance < shorter
		// As max is to maximum.
		stem := shorter >= 3 && (strings.HasPrefix(word, lower) || strings.HasPrefix(lower, word))
		if (slip || stem) && distance < least {
			nearest, least, ok = choice, distance, true
		}
	}
	return nearest, ok
}

// keyFor returns Heddle's key for one that users of YARN, Slurm or Kubernetes would try, or nothing.
func keyFor(key string) string {
	return map[string]string{
		"capacity": "guarantee", "minResources": "guarantee", "schedulingPolicy": "policy", "children": "queues",
		"partition": "queue", "replicas": "count",
	}[key]
}

// NearestKind returns the built-in kind that another name is most likely a slip for, if any.
func NearestKind(name resource.Name) (resource.Name, bool) {
	switch name {
	case resource.CPU, resource.Memory, resource.GPU:
		return "", false
	case "core", "cores", "vcore", "vcpu", "vcpus", "cpus", "cup":
		return resource.CPU, true
	case "mem", "ram", "memory-mb", "memory_mb":
		return resource.Memory, true
	case "gpus", "gup", "nvidia.com/gpu", "yarn.io/gpu":
		return resource.GPU, true
	}
	if levenshtein.ComputeDistance(string(name), string(resource.Memory)) <= 2 {
		return resource.Memory, true
	}
	// The first letter must match, because tpu, npu and vgpu are real things.
	for _, kind := range []resource.Name{resource.CPU, resource.GPU} {
		if strings.HasPrefix(string(name), string(kind[:1])) && levenshtein.ComputeDistance(string(name), string(kind)) == 1 {
			return kind, true
		}
	}
	return "", false
}
