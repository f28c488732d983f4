package meta

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Nobody is the user of a pod that names none.
const Nobody = "nobody"

// UserInfo is the value of the KeyUserInfo annotation.
type UserInfo struct {
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"`
}

// User returns who submitted a pod. The result is usable even with an error: it is then Nobody.
func User(pod *metav1.ObjectMeta) (UserInfo, error) {
	var info UserInfo
	if text := pod.Annotations[KeyUserInfo]; text != "" {
		if err := decode([]byte(text), &info); err != nil {
			return UserInfo{User: Nobody}, fmt.Errorf("annotation %s: %w", KeyUserInfo, err)
		}
	}
	if info.User == "" {
		info.User = Nobody
	}
	return info, nil
}

// Annotation returns the text that User reads.
func (u UserInfo) Annotation() string {
	text, _ := json.Marshal(u) // Strings always encode.
	return string(text)
}
