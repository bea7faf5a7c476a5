package scheduler

import (
	"reflect"
	"testing"
)

// A pointer, slice or map in one of these would be shared by a copy and its original.
func TestTransientStateIsPlainValues(t *testing.T) {
	var check func(path string, of reflect.Type)
	check = func(path string, of reflect.Type) {
		switch of.Kind() {
		case reflect.Struct:
			for field := range of.Fields() {
				check(path+"."+field.Name, field.Type)
			}
		case reflect.Array:
			check(path, of.Elem())
		case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Func, reflect.Interface:
			t.Errorf("%s is a %s", path, of.Kind())
		default:
		}
	}
	for _, state := range []any{cycleTransient{}, preemptorTransient{}, queueTransient{}, askTransient{}, savedNode{}, appTransient{}, userTransient{}, plannerTransient{}, savedMark{}} {
		check(reflect.TypeOf(state).Name(), reflect.TypeOf(state))
	}
}
