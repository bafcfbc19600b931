// Steps does one thing with the library colinmarc/hdfs for each argument, as ../java/Steps.java does with Hadoop's client.
// It is a module of its own, so that gdfs does not depend on that library.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"
)

const blockSize = 1 << 20

type steps struct {
	client *hdfs.Client
	out    *hdfs.FileWriter
}

func main() {
	client, err := hdfs.New("") // as $HADOOP_CONF_DIR says
	if err != nil {
		log.Fatal(err)
	}
	s := steps{client: client}
	for _, step := range os.Args[1:] {
		if err := s.take(step); err != nil {
			log.Fatalf("%s: %v", step, err)
		}
	}
}

func (s *steps) take(step string) (err error) {
	switch verb, rest, _ := strings.Cut(step, " "); verb {
	case "create":
		s.out, err = s.client.CreateFile(rest, 3, blockSize, 0o644)
	case "append":
		s.out, err = s.client.Append(rest)
	case "write":
		length, _ := strconv.ParseInt(rest, 10, 64)
		_, err = io.CopyN(s.out, os.Stdin, length)
	case "flush":
		err = s.out.Flush()
	case "close":
		err = s.out.Close()
	case "cat":
		var data []byte
		data, err = s.client.ReadFile(rest)
		os.Stdout.Write(data)
	case "read":
		err = s.read(rest)
	case "list":
		var files []os.FileInfo
		files, err = s.client.ReadDir(rest)
		for _, file := range files {
			fmt.Println(file.Name(), file.Size())
		}
	case "run":
		script := exec.Command("bash", "-c", rest)
		script.Stdout, script.Stderr = os.Stdout, os.Stderr
		err = script.Run()
	default:
		err = fmt.Errorf("there is no step %q", verb)
	}
	return err
}

func (s *steps) read(arguments string) error {
	var path string
	var offset, length int64
	if _, err := fmt.Sscan(arguments, &path, &offset, &length); err != nil {
		return err
	}
	file, err := s.client.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(os.Stdout, io.NewSectionReader(file, offset, length), length)
	return err
}
