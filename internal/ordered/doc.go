// Package ordered has deterministic sets. Two are sorted, and changing a key in them allocates nothing.
// Tree takes keys of any type, and its entries live inside the things that they order. Ranking is
// for the orders that change with every placement: it keeps numeric keys side by side, and
// summaries that let a search skip all that cannot match.
//
// The B-tree libraries offer neither the summaries nor the updates in place.
package ordered
