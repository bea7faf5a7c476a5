package config

import "strings"

// Path is the full, dotted name of a queue, such as root.prod.etl.
type Path string

// Root is the path of the top queue.
const Root Path = "root"

// Rooted returns the path that a name stands for, whether or not it starts with "root.".
func Rooted(name string) Path {
	if Root.Contains(Path(name)) {
		return Path(name)
	}
	return Root.Child(name)
}

// Child returns the path of the child with the given name.
func (p Path) Child(name string) Path { return p + "." + Path(name) }

// Parent returns the path one level up, which is empty for the root.
func (p Path) Parent() Path { return p[:max(strings.LastIndexByte(string(p), '.'), 0)] }

// Name returns the last segment.
func (p Path) Name() string { return string(p[strings.LastIndexByte(string(p), '.')+1:]) }

// Contains reports whether other is p or lies under it.
func (p Path) Contains(other Path) bool {
	rest, ok := strings.CutPrefix(string(other), string(p))
	return ok && (rest == "" || rest[0] == '.')
}
