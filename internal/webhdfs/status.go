package webhdfs

import (
	"encoding/json"
	"errors"
	"io"
	"iter"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/fault"
)

type fileStatus struct {
	AccessTime       int64  `json:"accessTime"`
	BlockSize        int64  `json:"blockSize"`
	FileID           uint64 `json:"fileId"`
	Group            string `json:"group"`
	Length           int64  `json:"length"`
	ModificationTime int64  `json:"modificationTime"`
	Owner            string `json:"owner"`
	PathSuffix       string `json:"pathSuffix"` // what to add to the request's path
	Permission       string `json:"permission"`
	Replication      int    `json:"replication"`
	StoragePolicy    int    `json:"storagePolicy"` // 0 is none
	Type             string `json:"type"`
}

func statusOf(info *client.FileInfo, suffix string) fileStatus {
	status := fileStatus{
		AccessTime: info.AccessTime().UnixMilli(), BlockSize: info.BlockSize(), FileID: info.ID(), Group: escapeName(info.Group()),
		Length: info.Size(), ModificationTime: info.ModTime().UnixMilli(), Owner: escapeName(info.Owner()),
		PathSuffix: escapeName(suffix), Permission: formatPermission(info.Mode()), Replication: info.Replication(), Type: "FILE",
	}
	if info.IsDir() {
		status.Type = "DIRECTORY"
	}
	return status
}

func (r *request) status() (fileStatus, error) {
	info, err := r.fsys.Info(r.path)
	if err != nil {
		return fileStatus{}, r.missingIfBelowFile(err)
	}
	return statusOf(info, ""), nil
}

func getFileStatus(r *request) error {
	status, err := r.status()
	if err != nil {
		return err
	}
	return r.answer("FileStatus", status)
}

// listing yields the entries of a directory that follow a name. The listing of a file is that file.
func (r *request) listing(after string) iter.Seq2[fileStatus, error] {
	return func(yield func(fileStatus, error) bool) {
		for info, err := range r.fsys.ListAfter(r.path, after) {
			switch {
			case errors.Is(err, fault.NotDirectory):
				yield(r.status())
			case err != nil:
				yield(fileStatus{}, err)
			case !yield(statusOf(info, info.Name()), nil):
				return
			}
		}
	}
}

// listStatus sends entries as they arrive, so a directory of any size takes the memory of one page.
func listStatus(r *request) error {
	const opening, closing = `{"FileStatuses":{"FileStatus":[` + "\n", "]}}\n"
	r.response.Header().Set("Content-Type", "application/json")
	encoder, before := json.NewEncoder(r.response), opening
	for status, err := range r.listing("") {
		if err != nil && before == opening {
			return err
		}
		_, _ = io.WriteString(r.response, before) // if this fails, so does Encode
		if before = ","; err != nil || encoder.Encode(status) != nil {
			return errAnswerBegun
		}
	}
	if before == opening {
		_, _ = io.WriteString(r.response, opening)
	}
	_, _ = io.WriteString(r.response, closing)
	return nil
}

const batchSize = 1000

func listStatusBatch(r *request) error {
	batch, remaining := []fileStatus{}, 0
	for status, err := range r.listing(r.text("startafter")) {
		if err != nil {
			return err
		}
		if len(batch) == batchSize {
			remaining = 1 // clients only ask whether there are more, and counting would read them all
			break
		}
		batch = append(batch, status)
	}
	return r.answer("DirectoryListing", object{"partialListing": object{"FileStatuses": object{"FileStatus": batch}}, "remainingEntries": remaining})
}

func quotaUsage(usage client.Usage) object {
	return object{"quota": usage.NameQuota, "spaceConsumed": usage.Space, "spaceQuota": usage.SpaceQuota, "typeQuota": object{}}
}

func getContentSummary(r *request) error {
	usage, err := r.fsys.Usage(r.path)
	if err != nil {
		return r.missingIfBelowFile(err)
	}
	summary := quotaUsage(usage)
	summary["directoryCount"], summary["fileCount"], summary["length"] = usage.Directories, usage.Files, usage.Bytes
	return r.answer("ContentSummary", summary)
}

func getQuotaUsage(r *request) error {
	usage, err := r.fsys.Usage(r.path)
	if err != nil {
		return r.missingIfBelowFile(err)
	}
	summary := quotaUsage(usage)
	summary["fileAndDirectoryCount"] = usage.Directories + usage.Files
	return r.answer("QuotaUsage", summary)
}
