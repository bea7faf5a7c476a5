package web

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

const rowsPerPage = 25

// listed is the start of a list that may be long.
type listed[Item any] struct {
	Items []Item `json:"items"`
	Total int    `json:"total"`
}

func firstOf[Item any](items []Item, most int) listed[Item] {
	return firstAs(items, most, itself)
}

func itself[Item any](item Item) Item { return item }

func firstAs[Item, Form any](items []Item, most int, form func(Item) Form) listed[Form] {
	list := listed[Form]{Items: make([]Form, min(len(items), most)), Total: len(items)}
	for i := range list.Items {
		list.Items[i] = form(items[i])
	}
	return list
}

// page is part of a list that a viewer may search, sort and go through to its end.
type page[Form any] struct {
	listed[Form]
	// From is the place of the first item, and Size how many a full page has.
	From int `json:"from"`
	Size int `json:"size"`
}

// listing says how to make pages of one list. A request asks for one with NAME.q, NAME.sort and NAME.from.
type listing[Item, Form any] struct {
	name string
	// size is rowsPerPage if it is 0.
	size int
	// orders put first what a viewer would look for first, and a leading minus reverses them. That with
	// no name is the default, and breaks the others' ties.
	orders map[string]func(x, y Item) int
	// words returns what a search finds an item by.
	words func(Item) []string
	form  func(Item) Form
}

// page leaves the items as they are.
func (l listing[Item, Form]) page(r request, items []Item) (page[Form], error) {
	text, searchErr := r.search(l.name + ".q")
	from, fromErr := r.number(l.name+".from", 0)
	if err := errors.Join(searchErr, fromErr); err != nil {
		return page[Form]{}, err
	}
	items = matching(items, text, l.words)
	name, reversed := strings.CutPrefix(r.Get(l.name+".sort"), "-")
	// An order may be that of a resource which has gone, so one that is unknown is no error.
	for _, order := range slices.Compact([]string{"", name}) {
		if compare := l.orders[order]; compare != nil {
			slices.SortStableFunc(items, compare)
		}
	}
	if reversed {
		slices.Reverse(items)
	}
	return pageOf(items, from, cmp.Or(l.size, rowsPerPage), l.form), nil
}

// pageOf returns the last page if the list has shrunk to before from.
func pageOf[Item, Form any](items []Item, from, size int, form func(Item) Form) page[Form] {
	if from >= len(items) {
		from = max(len(items)-1, 0) / size * size
	}
	list := firstAs(items[from:], size, form)
	list.Total = len(items)
	return page[Form]{list, from, size}
}

// matching returns a copy of the items that have every term of a search. A term that is a whole word of
// some item must be a whole word of each, so that rack-1 does not find rack-10.
func matching[Item any](items []Item, search string, words func(Item) []string) []Item {
	if search == "" {
		return slices.Clone(items)
	}
	// The spaces around each word make a whole one a substring too.
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = " " + strings.ToLower(strings.Join(words(item), " ")) + " "
	}
	terms := strings.Fields(search)
	for i, term := range terms {
		if whole := " " + term + " "; slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, whole) }) {
			terms[i] = whole
		}
	}
	var found []Item
	for i, text := range texts {
		if !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) }) {
			found = append(found, items[i])
		}
	}
	return found
}

// most orders items by a figure, from the highest.
func most[Item any, Figure cmp.Ordered](figure func(Item) Figure) func(x, y Item) int {
	return func(x, y Item) int { return cmp.Compare(figure(y), figure(x)) }
}

// byName orders items by a name, with n-2 before n-10.
func byName[Item any, Name ~string](name func(Item) Name) func(x, y Item) int {
	return func(x, y Item) int { return compareNames(string(name(x)), string(name(y))) }
}

// compareNames reads each run of digits as a number.
func compareNames(x, y string) int {
	const digits = "0123456789"
	for x != "" && y != "" {
		numberX, numberY := len(x)-len(strings.TrimLeft(x, digits)), len(y)-len(strings.TrimLeft(y, digits))
		if numberX == 0 || numberY == 0 {
			numberX, numberY = 1, 1
		}
		if order := cmp.Or(numberX-numberY, strings.Compare(x[:numberX], y[:numberY])); order != 0 {
			return order
		}
		x, y = x[numberX:], y[numberY:]
	}
	return len(x) - len(y)
}

// trueFirst is a figure for most.
func trueFirst(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
