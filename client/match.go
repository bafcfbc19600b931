package client

import (
	"path"
	"slices"
)

// NameMatcher returns a test of whether one name, without a slash, matches a pattern in the syntax of [FS.Expand].
func NameMatcher(pattern string) (func(name string) bool, error) {
	alternatives, err := expandBraces(pattern)
	if err != nil {
		return nil, err
	}
	for i := range alternatives {
		alternatives[i] = withCarets(alternatives[i])
		if _, err := path.Match(alternatives[i], ""); err != nil {
			return nil, illegalPattern("a [ is not closed, or a \\ ends a name")
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(alternatives, func(alternative string) bool {
			matched, _ := path.Match(alternative, name) // the syntax has been checked
			return matched
		})
	}, nil
}
