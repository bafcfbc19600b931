// Package spell guesses what a mistyped word was meant to be.
package spell

import "github.com/agnivade/levenshtein"

// Nearest returns the candidate that is fewest slips away from word, or "" if each is more than two away.
func Nearest(word string, candidates []string) string {
	nearest, slips := "", min(3, len(word)/2+1)
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, candidate); d < slips {
			nearest, slips = candidate, d
		}
	}
	return nearest
}

// Advise asks whether the nearest candidate was meant, or if none is near, returns other advice.
func Advise(word string, candidates []string, otherwise string) string {
	if meant := Nearest(word, candidates); meant != "" {
		return "did you mean " + meant + "?"
	}
	return otherwise
}
