package model_test

import (
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestIndexesAreSortedJoinedAndCounted(t *testing.T) {
	set, err := model.ParseIndexes("100-102, 17,088,101-103,18 ,17")
	if err != nil || set.String() != "17-18,88,100-103" || set.Len() != 7 {
		t.Fatalf("got %q of %d, %v", set, set.Len(), err)
	}
	for position, index := range []int32{17, 18, 88, 100, 101, 102, 103} {
		if at, found := set.Position(index); set.At(int32(position)) != index || int(at) != position || !found {
			t.Errorf("position %d has %d, and %d is at %d (%v)", position, set.At(int32(position)), index, at, found)
		}
	}
	for index, want := range map[int32]int32{0: 0, 19: 2, 99: 3, 104: 7} {
		if at, found := set.Position(index); at != want || found {
			t.Errorf("%d, which is not in the set, is at %d (%v)", index, at, found)
		}
	}
	if got := model.NewIndexes(set.Between(1, 5)...).String(); got != "18,88,100-101" {
		t.Errorf("positions 1 to 4 are %s", got)
	}
}

func TestBadIndexesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"": "not an index", "1,,2": "not an index", "-1": "not an index", "1-9:2": "not an index", "9-1": "backwards",
		"2147483647": "highest", "99999999999999999999": "highest", "0-2147483646": "may have",
	} {
		if _, err := model.ParseIndexes(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestIndexesWithoutOthers(t *testing.T) {
	for _, c := range [][3]string{{"0-9", "3,5-6", "0-2,4,7-9"}, {"1-3,6-8,12", "0,2-7,20", "1,8,12"}, {"4-5", "0-9", ""}, {"4-5,9", "4,6-8", "5,9"}} {
		set, _ := model.ParseIndexes(c[0])
		other, _ := model.ParseIndexes(c[1])
		if rest := set.Without(other); rest.String() != c[2] || rest == nil {
			t.Errorf("%s without %s is %#v, want %s", c[0], c[1], rest, c[2])
		}
	}
}
