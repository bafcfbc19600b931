package conf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/durable"
)

// siteFiles lists the files in the order that they are read, and the keys that belong in each.
var siteFiles = []struct{ name, prefix string }{
	{"core-site.xml", ""},
	{"hdfs-site.xml", "dfs."},
	{"yarn-site.xml", "yarn."},
	{"mapred-site.xml", "mapreduce."},
}

// ReadDir reads the site files of dir. Missing ones are empty.
func ReadDir(dir string) (Settings, error) {
	all := Settings{}
	for _, file := range siteFiles {
		settings, err := ReadFile(filepath.Join(dir, file.name))
		if err != nil {
			return nil, err
		}
		all = all.With(settings)
	}
	return all, nil
}

// UpdateDir stores settings in the site files of dir: each in the file that has it now, or else where Hadoop keeps it.
// A file that would not change is left alone.
func UpdateDir(dir string, settings Settings) error {
	pending := maps.Clone(settings)
	contents := make([]Settings, len(siteFiles))
	for i, file := range siteFiles {
		var err error
		if contents[i], err = ReadFile(filepath.Join(dir, file.name)); err != nil {
			return err
		}
	}
	isStored := func(name string) bool {
		return slices.ContainsFunc(contents, func(s Settings) bool { _, has := s[name]; return has })
	}
	for i, file := range slices.Backward(siteFiles) { // the file that is read last wins
		changes := Settings{}
		for name, value := range pending {
			old, here := contents[i][name]
			if !here && (isStored(name) || !strings.HasPrefix(name, file.prefix)) {
				continue
			}
			delete(pending, name)
			if !here || old != value {
				changes[name] = value
			}
		}
		if err := UpdateFile(filepath.Join(dir, file.name), changes); err != nil {
			return err
		}
	}
	return nil
}

// property is one setting, and the bytes that it takes up in its file.
type property struct {
	XMLName    xml.Name `xml:"property"`
	Name       string   `xml:"name"`
	Value      value    `xml:"value"`
	start, end int
}

// value is a <value> element. It knows its place, so that a change spares the description and comments around it.
type value struct {
	Text        string `xml:",chardata"`
	opened, end int    // just after its first tag and its last; 0 if the property has no value
}

func (v *value) UnmarshalXML(decoder *xml.Decoder, element xml.StartElement) error {
	v.opened = int(decoder.InputOffset())
	err := decoder.DecodeElement(&v.Text, &element)
	v.end = int(decoder.InputOffset())
	return err
}

// siteFile is a parsed file. Edits are spliced into its text, which keeps the comments that people wrote there.
type siteFile struct {
	text       []byte
	properties []property
	end        int // where </configuration> starts
}

const emptySiteFile = xml.Header + "<configuration>\n</configuration>\n"

func parseSiteFile(path string) (*siteFile, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(bytes.Trim(text, "\ufeff \t\r\n")) == 0 {
		text = []byte(emptySiteFile)
	}
	file := &siteFile{text: text}
	if err := file.parse(); err != nil {
		return nil, fmt.Errorf("%s: %w; it should be UTF-8 XML, with <property> elements inside <configuration>", path, err)
	}
	return file, nil
}

func (f *siteFile) parse() error {
	decoder := xml.NewDecoder(bytes.NewReader(f.text))
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch element := token.(type) {
		case xml.StartElement:
			if element.Name.Local == "configuration" {
				continue
			}
			p := property{start: start}
			if err := decoder.DecodeElement(&p, &element); err != nil {
				return err
			}
			p.Name, p.end = strings.TrimSpace(p.Name), int(decoder.InputOffset())
			f.properties = append(f.properties, p)
		case xml.EndElement:
			if f.end = start; start == int(decoder.InputOffset()) { // <configuration/> has no inside to add to
				tag := f.text[bytes.LastIndexByte(f.text[:start], '<')+1 : start]
				name := tag[:bytes.IndexAny(tag, "/ \t\r\n")]
				f.text = slices.Concat(f.text[:start-len("/>")], []byte(">\n</"), name, []byte(">"), f.text[start:])
			}
			return nil
		}
	}
}

// ReadFile reads one site file. A missing one is empty.
func ReadFile(path string) (Settings, error) {
	file, err := parseSiteFile(path)
	if err != nil {
		return nil, err
	}
	settings := Settings{}
	for _, p := range file.properties {
		settings[p.Name] = p.Value.Text
	}
	if err := settings.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

// UpdateFile stores settings in one site file, and keeps the rest of it as it is.
func UpdateFile(path string, settings Settings) error {
	if len(settings) == 0 {
		return nil
	}
	file, err := parseSiteFile(path)
	if err != nil {
		return err
	}
	render := func(name string) []byte {
		text, _ := xml.Marshal(property{Name: name, Value: value{Text: settings[name]}}) // two strings always marshal
		return text
	}
	var out []byte
	copied, missing := 0, maps.Clone(settings)
	for _, p := range file.properties {
		text, changes := settings[p.Name]
		if !changes {
			continue
		}
		start, end, replacement := p.start, p.end, render(p.Name)
		if p.Value.end > 0 {
			start, end = bytes.LastIndexByte(file.text[:p.Value.opened], '<'), p.Value.end
			replacement, _ = xml.Marshal(value{Text: text})
		}
		out, copied = slices.Concat(out, file.text[copied:start], replacement), end
		delete(missing, p.Name)
	}
	out = append(out, file.text[copied:file.end]...)
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		out = fmt.Appendf(out, "  %s\n", render(name))
	}
	return durable.WriteFile(path, append(out, file.text[file.end:]...))
}
