package web

import (
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"sync"
)

// Page is a title above tables. All text in it is escaped.
type Page struct {
	Title  string
	Live   bool // reload every few seconds
	Tables []Table
}

// Table is one section of a page. Without Columns, the first cell of each row is its heading.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]Cell
}

// Cell is text, and a link if it has a URL.
type Cell struct{ Text, URL string }

// Add appends a row. A value is a Cell, or anything that prints.
func (t *Table) Add(values ...any) {
	row := make([]Cell, len(values))
	for i, value := range values {
		cell, isCell := value.(Cell)
		if !isCell {
			cell.Text = fmt.Sprint(value)
		}
		row[i] = cell
	}
	t.Rows = append(t.Rows, row)
}

//go:embed page.html
var pageHTML string

// Parsing waits for the first request, because every command of the shell is this program too.
var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageHTML)) })

// Write sends the page.
func (p Page) Write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pageTemplate().Execute(w, p) // fails only if the reader has gone
}
