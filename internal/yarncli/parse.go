package yarncli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/internal/spell"
)

// form is a flag and its operands, as the usage shows them and as they are parsed: "-g|-graceful [SECONDS]", "-kill JOB...".
type form string

func (f form) flags() []string {
	flags, _, _ := strings.Cut(string(f), " ")
	return strings.Split(flags, "|")
}

func (f form) operands() []string { return strings.Split(string(f), " ")[1:] }

// bounds returns how many operands it takes.
func (f form) bounds() (least, most int) {
	for _, operand := range f.operands() {
		if most++; !strings.HasPrefix(operand, "[") {
			least++
		}
	}
	if strings.HasSuffix(string(f), "...") {
		most = math.MaxInt
	}
	return least, most
}

// is takes a flag with two dashes too, as Hadoop does.
func (f form) is(arg string) bool {
	return strings.HasPrefix(arg, "-") && slices.Contains(f.flags(), "-"+strings.TrimLeft(arg, "-"))
}

func (a action) usage() string {
	parts := []string{string(a.form)}
	for _, option := range a.options {
		parts = append(parts, "["+string(option)+"]")
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// formOf returns the action's own form, or that of an option.
func (a action) formOf(arg string) (form, bool) {
	for _, f := range append([]form{a.form}, a.options...) {
		if f.is(arg) {
			return f, true
		}
	}
	return "", false
}

// line is a command line, taken apart.
type line struct {
	action   action
	operands []string
	options  map[string][]string // by the first of each one's flags
	last     form                // to which the last argument belongs
}

func (l line) has(option string) bool {
	_, given := l.options[option]
	return given
}

// isFlag does not count a negative number.
func isFlag(arg string) bool {
	_, err := strconv.Atoi(arg)
	return strings.HasPrefix(arg, "-") && err != nil
}

func unknownFlag(arg string, known []string, remedy string) error {
	return fmt.Errorf("%s is not expected; %s", arg, spell.Advise(arg, known, remedy))
}

func flagsOf(forms []form) (flags []string) {
	for _, f := range forms {
		flags = append(flags, f.flags()[0])
	}
	return flags
}

func (c Command) forms() (forms []form) {
	for _, a := range c.actions {
		forms = append(forms, a.form)
	}
	return forms
}

// actionOf finds the action wherever it stands among the options.
func (c Command) actionOf(args []string) (action, bool) {
	for _, arg := range args {
		if i := slices.IndexFunc(c.actions, func(a action) bool { return a.form.is(arg) }); i >= 0 {
			return c.actions[i], true
		}
	}
	return c.actions[0], c.actions[0].form == ""
}

// split gives each argument to its flag, but does not count them.
func (c Command) split(args []string) (l line, err error) {
	var found bool
	if l.action, found = c.actionOf(args); !found {
		flags := flagsOf(c.forms())
		return l, unknownFlag(args[0], flags, fmt.Sprintf("`%s` has %s and -help", c.name, strings.Join(flags, ", ")))
	}
	l.options = map[string][]string{}
	for _, arg := range args {
		flag := l.last.flags()[0]
		least, most := l.last.bounds()
		f, known := l.action.formOf(arg)
		switch have := len(l.options[flag]); {
		case known:
			l.last, l.options[f.flags()[0]] = f, l.options[f.flags()[0]]
		case have < least, have < most && !isFlag(arg): // a counter's name may begin with a dash
			l.options[flag] = append(l.options[flag], arg)
		default:
			return l, unknownFlag(arg, flagsOf(l.action.options), fmt.Sprintf("usage: %s %s", c.name, l.action.usage()))
		}
	}
	l.operands = l.options[l.action.form.flags()[0]]
	return l, nil
}

func (c Command) parse(args []string) (line, error) {
	l, err := c.split(args)
	if err != nil {
		return l, err
	}
	for _, f := range append([]form{l.action.form}, l.action.options...) {
		flag := f.flags()[0]
		if least, _ := f.bounds(); l.has(flag) && len(l.options[flag]) < least {
			return l, fmt.Errorf("%s lacks its %s; usage: %s %s", flag, strings.TrimRight(f.operands()[len(l.options[flag])], "."), c.name, l.action.usage())
		}
	}
	return l, nil
}

// number returns the operand of an option, if it has one.
func (l line) number(option string, unset, least int) (int, error) {
	if len(l.options[option]) == 0 {
		return unset, nil
	}
	n, err := strconv.ParseInt(l.options[option][0], 10, 32)
	if err != nil || int(n) < least {
		return 0, fmt.Errorf("%s cannot be %q: give a whole number from %d", option, l.options[option][0], least)
	}
	return int(n), nil
}
