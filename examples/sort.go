package examples

import (
	"bytes"
	"context"

	mr "github.com/gdfs/gdfs/mapreduce"
)

// Sort orders lines by their text up to the first tab, and changes none. Lines with equal keys come in no promised order.
var Sort = mr.Register("sort", mr.Job[mr.Text, mr.Text, mr.Text, mr.None]{
	Map: func(line mr.Text, out *mr.Emitter[mr.Text, mr.Text]) error {
		key, _, _ := bytes.Cut(line, []byte{'\t'})
		out.Emit(key, line[len(key):]) // with the tab, which a line need not have
		return nil
	},
	TotalOrder: true,
	SpreadKeys: true,
	Reducer: func(in *mr.Groups[mr.Text, mr.Text], out *mr.Emitter[mr.Text, mr.None]) error {
		var line mr.Text
		for key, rests := range in.All() {
			for rest := range rests.All() {
				line = append(append(line[:0], key...), rest...)
				out.Emit(line, mr.None{})
			}
		}
		return nil
	},
	InputFormat: mr.Lines,
})

func sortLines(ctx context.Context, args []string) error {
	var o options
	args, err := o.parse(args, 2, "sort [-D key=value]... [-r <reduces>] <input> <output>")
	if err != nil {
		return err
	}
	formats := []string{"TextInputFormat", "CombineTextInputFormat"}
	if mr.Setting(ctx, "mapreduce.input.keyvaluelinerecordreader.key.value.separator") == "" {
		formats = append(formats, "KeyValueTextInputFormat") // which then has the same keys
	}
	if err := checkFormat(ctx, "sort", formats...); err != nil {
		return err
	}
	_, err = Sort.Run(ctx, mr.Config{Inputs: args[:1], Output: args[1], Settings: o.settings})
	return err
}
