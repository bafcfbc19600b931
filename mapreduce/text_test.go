package mapreduce

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func checkWords(t *testing.T, text []byte) {
	t.Helper()
	var got, want []string
	for start, i := 0, 0; i <= len(text); i++ {
		if i == len(text) || strings.IndexByte(" \t\n\r\f", text[i]) >= 0 {
			if i > start {
				want = append(want, string(text[start:i]))
			}
			start = i + 1
		}
	}
	for word := range Text(text).Words() {
		got = append(got, word.String())
		_ = append(word, '!') // which must not write into the text
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q has the words %q, want %q", text, got, want)
	}
}

func TestWordsSplitAsStringTokenizerDoes(t *testing.T) {
	for b := range 256 {
		checkWords(t, []byte{'a', byte(b), 'b'})
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		text, sparseness := make([]byte, random.IntN(300)), 2<<random.IntN(8)
		for i := range text {
			if text[i] = "a\x00\xa0\v\x89"[random.IntN(5)]; random.IntN(sparseness) == 0 {
				text[i] = " \t\n\r\f"[random.IntN(5)]
			}
		}
		checkWords(t, text)
	}
}

func FuzzWords(f *testing.F) {
	f.Add([]byte(strings.Repeat("x", 63) + " y"))
	f.Fuzz(checkWords)
}
