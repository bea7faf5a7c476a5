package admission

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func checkText(text, field string) error {
	switch {
	case len(text) > model.MaxTextLength:
		return model.Refuse(model.Invalid, field, "is %d bytes long, and the limit is %d", len(text), model.MaxTextLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return model.Refuse(model.Invalid, field, "%q is not text", text)
	}
	return nil
}

func checkName[T ~string](name T, field string) error {
	if name == "" {
		return model.Refuse(model.Invalid, field, "must not be empty")
	}
	return checkText(string(name), field)
}

func checkNames[T ~string](names []T, most int, field string) error {
	if len(names) > most {
		return model.Refuse(model.Invalid, field, "has %d entries, and the limit is %d", len(names), most)
	}
	for _, name := range names {
		if err := checkName(name, field); err != nil {
			return err
		}
	}
	return nil
}

func checkLabels(labels model.Labels, field string) error {
	if len(labels) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(labels))
	err := checkNames(keys, model.MaxLabels, field)
	for i := 0; err == nil && i < len(keys); i++ {
		err = checkText(labels[keys[i]], field+"."+keys[i])
	}
	return err
}
