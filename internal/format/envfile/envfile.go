// Package envfile reads environment variables from a file of NAME=VALUE lines, as written by hand
// or by env. Nothing in a value is expanded, so a password may hold a $.
package envfile

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// Load reads a file. Its errors never quote a value, which may be a secret.
func Load(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := yamldoc.ReadAll(file)
	if err != nil {
		return nil, err
	}
	if len(data) > yamldoc.MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, yamldoc.MaxSize>>20)
	}
	env := map[string]string{}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.Decode(data)))
	for i, line := range strings.Split(lines, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, i+1, err)
		}
		env[name] = value
	}
	return env, nil
}

func parseLine(line string) (name, value string, err error) {
	name, value, isSet := strings.Cut(strings.TrimPrefix(line, "export "), "=")
	name = strings.TrimSpace(name)
	if !isSet || name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return "", "", errors.New("write NAME=VALUE")
	}
	value, err = unquote(value)
	if strings.ContainsRune(name+value, utf8.RuneError) || strings.ContainsRune(name+value, 0) {
		err = errors.New("it is not text; save the file as UTF-8")
	}
	return name, value, err
}

// unquote takes off the quotes around a value, and the comment after it.
func unquote(text string) (string, error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" || trimmed[0] != '"' && trimmed[0] != '\'' {
		value, _, _ := strings.Cut(text, " #")
		return strings.TrimSpace(value), nil
	}
	value, rest, closed := strings.Cut(trimmed[1:], trimmed[:1])
	if rest = strings.TrimSpace(rest); !closed || rest != "" && rest[0] != '#' {
		return "", errors.New("a quoted value must end on its line, at the next such quote; use the other kind around one that holds a quote")
	}
	return value, nil
}
