package shell

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
)

// change works on what the operands after the first match, and with -R on all that is below.
func (s *shell) change(work func(*shell, item)) {
	if items := s.expand(s.args[1:]); s.has("R") {
		s.eachBelow(items, work)
	} else {
		s.each(items, work)
	}
}

func chmod(s *shell) {
	apply, ok := parseMode(s.args[0])
	if !ok {
		s.refuse("mode '%s' does not match the expected pattern; give one such as 644, 1777 or u+x,go-w", s.args[0])
		return
	}
	s.change(func(s *shell, it item) {
		if mode := apply(it.info.Mode()); mode != it.info.Mode() {
			s.check(it, it.store.Chmod(it.path, mode))
		}
	})
}

var (
	octalMode  = regexp.MustCompile(`^\+?([01]?)([0-7]{3})$`)
	modeClause = regexp.MustCompile(`^([ugoa]*)([-+=])([rwxXt]*)$`)
)

// parseMode returns what a mode operand makes of a file's mode.
func parseMode(text string) (apply func(fs.FileMode) fs.FileMode, ok bool) {
	if parts := octalMode.FindStringSubmatch(text); parts != nil {
		bits, _ := strconv.ParseUint(parts[2], 8, 9)
		if parts[1] == "1" {
			bits |= uint64(fs.ModeSticky)
		}
		return func(old fs.FileMode) fs.FileMode { return old.Type() | fs.FileMode(bits) }, true
	}
	var clauses [][]string
	for clause := range strings.SplitSeq(text, ",") {
		parts := modeClause.FindStringSubmatch(strings.TrimSpace(clause))
		if parts == nil || parts[3] == "" && parts[2] != "=" {
			return nil, false
		}
		clauses = append(clauses, parts)
	}
	return func(mode fs.FileMode) fs.FileMode {
		for _, parts := range clauses {
			mode = applyClause(mode, cmp.Or(parts[1], "a"), parts[2], parts[3])
		}
		return mode
	}, true
}

func applyClause(mode fs.FileMode, who, operator, letters string) fs.FileMode {
	masks := map[rune]fs.FileMode{
		'u': 0o700, 'g': 0o070, 'o': 0o007 | fs.ModeSticky, 'a': 0o777 | fs.ModeSticky,
		'r': 0o444, 'w': 0o222, 'x': 0o111, 't': fs.ModeSticky,
	}
	if mode.IsDir() || mode&0o111 != 0 {
		masks['X'] = 0o111
	}
	union := func(letters string) (bits fs.FileMode) {
		for _, letter := range letters {
			bits |= masks[letter]
		}
		return bits
	}
	bits := union(who) & union(letters)
	switch operator {
	case "+":
		return mode | bits
	case "-":
		return mode &^ bits
	}
	return mode&^union(who) | bits
}

// chown is also -chgrp.
func chown(s *shell) {
	owner, group, _ := strings.Cut(s.args[0], ":")
	if s.name == "chgrp" {
		owner, group = "", s.args[0]
	}
	if owner+group == "" || strings.ContainsAny(owner+group, ": \t\n") {
		s.refuse("'%s' does not match expected pattern: a name is not empty, and has no colon or space", s.args[0])
		return
	}
	s.change(func(s *shell, it item) {
		if owner != "" && owner != it.info.Owner() || group != "" && group != it.info.Group() {
			s.check(it, it.store.Chown(it.path, owner, group))
		}
	})
}

func setrep(s *shell) {
	replicas, ok := s.number("replication", s.args[0], 1, math.MaxInt16)
	if !ok {
		return
	}
	var changed []item
	s.eachBelow(slices.DeleteFunc(s.expand(s.args[1:]), func(it item) bool { return !s.inCluster(it) }), func(s *shell, it item) {
		if !it.isDir() && s.check(it, s.fsys.SetReplication(it.path, int(replicas))) {
			s.printf("Replication %d set: %s\n", replicas, it)
			s.inOrder(func() { changed = append(changed, it) })
		}
	})
	if s.wait(); s.has("w") {
		s.each(changed, func(s *shell, it item) {
			if s.check(it, s.verifyReplicas(it, int(replicas))) {
				s.printf("Waiting for %s ... done\n", it)
			}
		})
	}
}

// verifyReplicas does not wait, since nothing adds or removes the replicas of a block that has been written.
func (s *shell) verifyReplicas(it item, wanted int) error {
	file, err := s.fsys.OpenFile(it.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for block, err := range file.Blocks() {
		if err != nil {
			return err
		}
		if len(block.Datanodes) != wanted {
			return fmt.Errorf("a block has %d replicas, and written blocks keep theirs; for %d, copy the file with -D %s=%[2]d -cp",
				len(block.Datanodes), wanted, conf.Replication.Name)
		}
	}
	return nil
}
