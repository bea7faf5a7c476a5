package model

import (
	"fmt"
	"strconv"
	"strings"
)

// AppID names an app. Ids rise in order of admission from 1, so a lower one is older.
type AppID uint64

func (id AppID) String() string { return "app-" + strconv.FormatUint(uint64(id), 10) }

// Less reports whether id is the older.
func (id AppID) Less(other AppID) bool { return id < other }

// ParseAppID reads "app-12", or just "12".
func ParseAppID(text string) (AppID, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(text, "app-"), 10, 64)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%.64q is not an app id, such as app-12", text)
	}
	return AppID(number), nil
}

// Epoch tells one run of the manager from the next. It only ever rises.
type Epoch uint64

// ContainerID names a container, and no other in any epoch.
type ContainerID struct {
	Epoch  Epoch
	Serial uint64
}

func (id ContainerID) String() string {
	return "c-" + strconv.FormatUint(uint64(id.Epoch), 10) + "-" + strconv.FormatUint(id.Serial, 10)
}

// ParseContainerID reads what ContainerID.String wrote.
func ParseContainerID(text string) (ContainerID, error) {
	rest, prefixed := strings.CutPrefix(text, "c-")
	first, second, _ := strings.Cut(rest, "-")
	epoch, epochErr := strconv.ParseUint(first, 10, 64)
	serial, serialErr := strconv.ParseUint(second, 10, 64)
	if !prefixed || epochErr != nil || serialErr != nil {
		return ContainerID{}, fmt.Errorf("%.64q is not a container id, such as c-1-12", text)
	}
	return ContainerID{Epoch: Epoch(epoch), Serial: serial}, nil
}

// NodeID is the name that a node registers under.
type NodeID string

// Less orders nodes by name.
func (id NodeID) Less(other NodeID) bool { return id < other }

// Rack names a group of nodes that are close to each other. It is empty if not known.
type Rack string

// Labels describe a node, or select nodes: a selector matches a node that has all of its pairs.
type Labels map[string]string
