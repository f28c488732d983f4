package translate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/allot-scheduler/allot/api/allotv1"
)

const anyAddress = "0.0.0.0"

// hostPorts claims the ports that the pod holds while it runs. A port on every
// address is claimed alone. A port on one address is shared, which keeps the first
// kind out, and that address is claimed alone.
func hostPorts(pod *corev1.Pod) []*allotv1.Claim {
	exclusive := map[string]bool{}
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostPort <= 0 {
				continue
			}
			name := "host port " + strconv.Itoa(int(port.HostPort)) + "/" + string(cmp.Or(port.Protocol, corev1.ProtocolTCP))
			address := cmp.Or(port.HostIP, anyAddress)
			exclusive[name] = exclusive[name] || address == anyAddress
			if address != anyAddress {
				exclusive[name+" on "+address] = true
			}
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if container := &pod.Spec.InitContainers[i]; ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(container)
		}
	}
	if len(exclusive) == 0 {
		return nil
	}
	var claims []*allotv1.Claim
	for _, name := range slices.Sorted(maps.Keys(exclusive)) {
		claims = append(claims, &allotv1.Claim{Name: name, Exclusive: exclusive[name]})
	}
	return claims
}
