package hadoop

import (
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// readAccess reads "USERS GROUPS", in which the first space divides the two. Nil is everyone.
func (im *importer) readAccess(s *setting) *config.Access {
	// A template whose path has a * is read again for each queue.
	if !im.spend(s, strings.Count(s.value, ",")+strings.Count(s.value, "\n")+len(s.value)/entryBytes) {
		return &config.Access{}
	}
	users, groups, _ := strings.Cut(s.value, " ")
	if strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*" {
		return nil
	}
	access := &config.Access{Users: readNames[config.User](im, s, users), Groups: readNames[config.Group](im, s, groups)}
	if len(access.Groups) > 0 && (strings.HasSuffix(users, ",") || strings.Contains(users, "\n")) {
		im.note(Kept, s, "YARN reads all that follows the first space as groups, %s among them", yamldoc.Quote(string(access.Groups[0])))
	}
	return access
}

func readNames[Name ~string](im *importer, s *setting, list string) (names []Name) {
	for _, name := range splitList(list) {
		if strings.Contains(name, "*") {
			im.note(Dropped, s, "%s is left out: within a list, YARN takes a * as part of a name, and not as a pattern", yamldoc.Quote(name))
			continue
		}
		if strings.ContainsFunc(name, unicode.IsSpace) {
			im.note(Kept, s, "YARN reads %s as one name: commas divide names, and one plain space divides users from groups", yamldoc.Quote(name))
		}
		names = append(names, Name(name))
	}
	return union(names, nil)
}

// entriesIn counts a long name as several.
func entriesIn[Name ~string](names []Name) (count int) {
	for _, name := range names {
		count += 1 + len(name)/entryBytes
	}
	return count
}

func union[Name ~string](a, b []Name) []Name {
	names := slices.Concat(a, b)
	slices.Sort(names)
	return slices.Compact(names)
}

// importACLs sets a queue's lists, given who may submit to its parent, and returns who may submit
// to it; nil is everyone. In YARN a match on any ancestor is enough, but in Heddle the nearest
// submit list decides alone, so that list takes in those above it.
func (im *importer) importACLs(queue *config.Queue, submit, admin *setting, above *config.Access) *config.Access {
	if admin != nil {
		im.importAdmins(queue, admin)
	}
	if submit == nil {
		return above
	}
	own := im.readAccess(submit)
	switch isRoot := queue.Path == config.Root; {
	case own == nil && above != nil:
		queue.ACL.Submit = &config.Access{Users: []config.User{config.Everyone}}
	case own == nil:
	case isRoot:
		queue.ACL.Submit = own
		return own
	case above == nil:
		im.note(Dropped, submit, "it keeps nobody out in YARN, because a queue above admits everyone, as root does by default; set acl.submit here to close the queue")
	case len(own.Users)+len(own.Groups) == 0, !im.spend(submit, entriesIn(above.Users)+entriesIn(above.Groups)):
		return above
	default:
		queue.ACL.Submit = &config.Access{Users: union(above.Users, own.Users), Groups: union(above.Groups, own.Groups)}
		return queue.ACL.Submit
	}
	return nil
}

func (im *importer) importAdmins(queue *config.Queue, admin *setting) {
	switch access := im.readAccess(admin); {
	case access == nil:
		im.note(Dropped, admin, "a wildcard admin ACL is never imported: it lets anyone kill any app, and submit past the submit ACLs; name the admins in acl.admin")
	case len(access.Users)+len(access.Groups) > 0:
		queue.ACL.Admin = access
		if queue.Path == config.Root {
			im.note(Changed, admin, "the admins of root also run the cluster: they may drain nodes and change the queues")
		}
	}
}

// rootAdmins returns root's admin list, which is everyone unless it is set.
func rootAdmins(s *setting, name string) *setting {
	if s == nil {
		return &setting{name: name, value: "*", queue: config.Root}
	}
	return s
}
