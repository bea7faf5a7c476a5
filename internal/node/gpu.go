package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	gpuVariable = "CUDA_VISIBLE_DEVICES"
	// gpuQueryTimeout allows for a driver that has to load first.
	gpuQueryTimeout = 30 * time.Second
)

// The lines of "nvidia-smi -L". A card's slices follow it.
var (
	cardLine  = regexp.MustCompile(`^GPU (\d+): .*\(UUID: (GPU-[\w-]+)\)$`)
	sliceLine = regexp.MustCompile(`^MIG .*\(UUID: (MIG-[\w/-]+)\)$`)
)

// gpu is a whole card, or a MIG slice of one.
type gpu struct {
	// name is what a task gets in CUDA_VISIBLE_DEVICES: a UUID, if nvidia-smi gave one. An index
	// would come to mean another card when one fails.
	name string
	// cardUUID and cardIndex are empty unless nvidia-smi listed it.
	cardUUID, cardIndex string
}

// answersTo reports whether a name, as CUDA takes it, stands for this GPU or the card that it is
// part of. CUDA takes the start of a UUID for the whole.
func (g gpu) answersTo(name string) bool {
	if name == g.name || name == g.cardIndex {
		return true
	}
	// Older drivers number a card's slices, as in MIG-GPU-UUID/1/0.
	return isUUID(name) && !strings.Contains(name, "/") && (strings.HasPrefix(g.name, name) || strings.HasPrefix(g.cardUUID, name))
}

func isUUID(name string) bool {
	return strings.HasPrefix(name, "GPU-") || strings.HasPrefix(name, "MIG-")
}

// chosenGPUs returns the names that the agent's own environment limits it to, if it does.
func chosenGPUs() (names []string, isChosen bool) {
	list, isChosen := os.LookupEnv(gpuVariable)
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if _, err := strconv.ParseUint(name, 10, 16); err != nil && !isUUID(name) {
			break // So does CUDA, which makes -1 a common way to say none.
		}
		names = append(names, name)
	}
	return names, isChosen
}

// selectGPUs returns the installed GPUs that have these names. With none to go by, it trusts the names.
func selectGPUs(installed []gpu, names []string) (selected []gpu) {
	for _, name := range names {
		candidates := installed
		if len(installed) == 0 {
			candidates = []gpu{{name: name}}
		}
		for _, g := range candidates {
			if g.answersTo(name) && !slices.Contains(selected, g) {
				selected = append(selected, g)
			}
		}
	}
	return selected
}

// installedGPUs returns the GPUs that work, even beside an error: nvidia-smi fails if one card does.
func installedGPUs(ctx context.Context) (gpus []gpu, fault error) {
	listing, err := nvidiaSMI(ctx, "-L")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	}
	var card gpu
	var complaints []string
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		isCard, isSlice := cardLine.FindStringSubmatch(line), sliceLine.FindStringSubmatch(line)
		switch {
		case isCard != nil:
			card = gpu{name: isCard[2], cardUUID: isCard[2], cardIndex: isCard[1]}
			gpus = append(gpus, card)
		case isSlice != nil:
			gpus = slices.DeleteFunc(gpus, func(g gpu) bool { return g == card })
			gpus = append(gpus, gpu{name: isSlice[1], cardUUID: card.cardUUID, cardIndex: card.cardIndex})
		case line != "":
			complaints = append(complaints, line)
		}
	}
	if err != nil || len(complaints) > 0 {
		fault = fmt.Errorf("%w: %.500s", cmp.Or(err, errors.New("it complains")), strings.Join(complaints, "; "))
	}
	if len(gpus) == 0 {
		return nil, fault
	}
	// A card in MIG mode with no slices is listed like any other, and can run nothing. Drivers from
	// before MIG refuse the question.
	modes, _ := nvidiaSMI(ctx, "--query-gpu=uuid,mig.mode.current", "--format=csv,noheader")
	return slices.DeleteFunc(gpus, func(g gpu) bool { return strings.Contains(modes, g.name+", Enabled") }), fault
}

func nvidiaSMI(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gpuQueryTimeout)
	defer cancel()
	query := exec.CommandContext(ctx, "nvidia-smi", args...)
	query.WaitDelay = time.Second
	output, err := query.CombinedOutput()
	return string(output), err
}
