package scheduler

import (
	"testing"
	"unsafe"
)

// A field that is added or moved can make every grant fetch more, and no other test would tell.
func TestTheHeadsOfRecordsStaySmall(t *testing.T) {
	const cacheLine = 64
	for _, head := range []struct {
		name         string
		bytes, lines uintptr
	}{
		{"an app", appHead, 11}, {"a queue", queueHead, 18}, {"a user", memberHead, 3}, {"a node", nodeHead, 6},
		{"a container", unsafe.Sizeof(container{}), 2}, {"a container's links", containerLinks, 1},
	} {
		if head.bytes > head.lines*cacheLine {
			t.Errorf("the head of %s has %d bytes, which is more than %d cache lines", head.name, head.bytes, head.lines)
		}
	}
	if unsafe.Offsetof(app{}.firstAsk) != 0 {
		t.Error("an app does not begin with its first ask")
	}
}
