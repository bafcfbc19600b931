package conf

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func coreSite(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "core-site.xml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const edited = "\ufeff<?xml version=\"1.0\"?>\r\n<!-- not <configuration/> -->\r\n<configuration>\r\n" +
	"<property><!-- why --><name> dfs.replication </name>\r\n<value>2</value><description>few</description></property>\r\n</configuration>\r\n"

func TestUpdateChangesOnlyTheValueInTheFileThatHasIt(t *testing.T) {
	path := coreSite(t, edited)
	dir, want := filepath.Dir(path), Settings{Replication.Name: "5", BlockSize.Name: "1m"}
	must(t, UpdateDir(dir, want))
	if text, _ := os.ReadFile(path); string(text) != strings.Replace(edited, ">2<", ">5<", 1) {
		t.Errorf("the file has become %q", text)
	}
	if got, err := ReadFile(filepath.Join(dir, "hdfs-site.xml")); err != nil || !maps.Equal(got, Settings{BlockSize.Name: "1m"}) {
		t.Errorf("hdfs-site.xml has %v (%v), want just the new key", got, err)
	}
	if got, err := ReadDir(dir); err != nil || !maps.Equal(got, want) {
		t.Errorf("read back %v (%v)", got, err)
	}
}

func site(properties ...string) string {
	return "<configuration>" + strings.Join(properties, "") + "</configuration>"
}

func set(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>"
}

func TestFilesMeanWhatTheyDoToHadoop(t *testing.T) {
	t.Setenv("SET", "s")
	t.Setenv("EMPTY", "")
	for name, test := range map[string]struct {
		core, hdfs string
		want       Settings
	}{
		"attributes":    {site(`<property name="a" value="1"/>`), "", Settings{"a": "1"}},
		"nested groups": {site(site(set("a", "1")), set("b", "2")), "", Settings{"a": "1", "b": "2"}},
		"empty value":   {site(set("dfs.blocksize", ""), set("a", "")), "", Settings{"a": ""}},
		"final":         {site("<property><name>a</name><value>1</value><final>true</final></property>"), site(set("a", "2")), Settings{"a": "1"}},
		"other keys":    {site(set("dfs.blocksize", "${n}m")), site(set("n", "${m}"), set("m", "8")), Settings{"dfs.blocksize": "8m", "n": "8", "m": "8"}},
		"environment":   {site(set("a", "${env.SET-x} ${env.EMPTY-x} ${env.EMPTY:-x} ${user.name} ${b}")), "", Settings{"a": "s  x " + Account() + " ${b}"}},
		"a circle":      {site(set("a", "${b}"), set("b", "${a}")), "", Settings{"a": "${b}", "b": "${a}"}},
	} {
		dir := filepath.Dir(coreSite(t, test.core))
		must(t, os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte(test.hdfs), 0o600))
		if got, err := ReadDir(dir); err != nil || !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v (%v), want %v", name, got, err, test.want)
		}
		must(t, UpdateDir(dir, Settings{"a": "new"}))
		if got, err := ReadDir(dir); err != nil || got["a"] != "new" {
			t.Errorf("%s: after an update, got %v (%v)", name, got, err)
		}
	}
}

func TestBadFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(edited, ">2<", ">two<", 1):                                `dfs.replication cannot be "two"`,
		"<configuration><property>":                                               "it should be UTF-8 XML",
		"<configuration/>\n" + set("a", "1"):                                      ":2: <property> stands outside",
		"<configuration/><configuration/>":                                        "<configuration> stands outside",
		site("<property><name>a</name><value>1</value><name>b</name></property>"): "of a has a second <name>",
		site("<property><key>a</key><value>1</value></property>"):                 "has no <name>",
		site(`<include href="more.xml"/>`):                                        "<include> is not understood",
		site(set("dfs.blocksize", "${nowhere}")):                                  `dfs.blocksize cannot be "${nowhere}"`,
		"dfs.replication=1":                                                       "it should be UTF-8 XML",
	} {
		path := coreSite(t, text)
		if _, err := ReadDir(filepath.Dir(path)); !strings.Contains(fmt.Sprint(err), path) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want the file and %q", err, want)
		}
	}
}

func FuzzUpdateKeepsOtherSettings(f *testing.F) {
	for _, seed := range []string{
		"", "\ufeff\r\n", edited, "<configuration/>", "<configuration />", `<configuration xmlns:xi="a/b"/>`,
		"<configuration><property><name>a</name></property></configuration>",
		"<configuration><property><value/><name>a</name></property><property><name>a</name><value><![CDATA[<]]></value></property></configuration>",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, changes := coreSite(t, text), Settings{"a": "<&\r\n>", "b": ""}
		before, err := ReadFile(path)
		if err != nil || strings.Contains(text, "$") { // a variable's value is meant to change along
			return
		}
		must(t, UpdateFile(path, changes))
		if after, err := ReadFile(path); err != nil || !maps.Equal(after, before.With(changes)) {
			t.Fatalf("%q has become %q (%v)", before, after, err)
		}
	})
}
