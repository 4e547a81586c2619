// Stands in for libk4a and libk4abt, with their C interface, so that the real Python bindings can be used.
// Every other frame holds one person, id 7. Tests set the first line of variables, and read the second.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int installed = 1, busy = -1, captures_left = 1 << 30, tracker_fails = 0;
int held = 0, depth_mode = -1, colour = -1, processor = -1;

enum { OK, FAILED, WIDTH = 640, HEIGHT = 576, JOINTS = 32 };
typedef struct { int format, colour, depth_mode, fps; } configuration;
typedef struct { int orientation, processor; int32_t gpu; const char *model; } tracker_configuration;
typedef struct { float position[3], orientation[4]; int confidence; } joint;

static uint64_t frames = 0;
static int streaming = 0;

static void *take(size_t bytes) { held++; return calloc(1, bytes); }
static void give(void *handle) { held--; free(handle); }

uint32_t k4a_device_get_installed_count(void) { return installed; }
int k4a_device_open(uint32_t index, uint32_t **device) {
    if ((int)index >= installed || (int)index == busy) return FAILED;
    *device = take(8);
    **device = index;
    return OK;
}
void k4a_device_close(void *device) { give(device); }
int k4a_device_get_serialnum(uint32_t *device, char *serial, size_t *size) {
    if (!serial || *size < 13) return *size = 13, 2;
    strcpy(serial, "000123456780");
    serial[11] += *device;
    return OK;
}
int k4a_device_get_calibration(void *device, int mode, int resolution, void *calibration) { return OK; }
int k4a_device_start_cameras(void *device, const configuration *asked) {
    depth_mode = asked->depth_mode, colour = asked->colour, streaming = 1, held++;
    return OK;
}
void k4a_device_stop_cameras(void *device) { streaming = 0, held--; }
int k4a_device_get_capture(void *device, void **capture, int32_t timeout) {
    if (!streaming || captures_left-- <= 0) return FAILED;
    *capture = take(8);
    return OK;
}
void k4a_capture_release(void *capture) { give(capture); }

void *k4a_capture_get_ir_image(void *capture) {
    uint16_t *image = take(2 * WIDTH * HEIGHT);
    for (int at = 0; at < WIDTH * HEIGHT; at++) image[at] = at % WIDTH;
    return image;
}
uint8_t *k4a_image_get_buffer(void *image) { return image; }
int k4a_image_get_width_pixels(void *image) { return WIDTH; }
int k4a_image_get_height_pixels(void *image) { return HEIGHT; }
int k4a_image_get_stride_bytes(void *image) { return 2 * WIDTH; }
void k4a_image_release(void *image) { give(image); }
int k4a_calibration_3d_to_2d(void *calibration, const float *mm, int from, int to, float *pixel, int *valid) {
    if (from != 0 || to != 0) return FAILED;
    pixel[0] = WIDTH / 2 + 500 * mm[0] / mm[2], pixel[1] = HEIGHT / 2 + 500 * mm[1] / mm[2], *valid = 1;
    return OK;
}

int k4abt_tracker_create(void *calibration, tracker_configuration asked, void **tracker) {
    if (tracker_fails) return FAILED;
    processor = asked.processor, *tracker = take(8);
    return OK;
}
void k4abt_tracker_shutdown(void *tracker) {}
void k4abt_tracker_destroy(void *tracker) { give(tracker); }
int k4abt_tracker_enqueue_capture(void *tracker, void *capture, int32_t timeout) { return capture ? OK : FAILED; }
int k4abt_tracker_pop_result(void *tracker, uint64_t **frame, int32_t timeout) {
    *frame = take(8);
    **frame = frames++;
    return OK;
}
void k4abt_frame_release(void *frame) { give(frame); }
uint64_t k4abt_frame_get_device_timestamp_usec(uint64_t *frame) { return 5000000000 + 33333 * *frame; }
uint32_t k4abt_frame_get_num_bodies(uint64_t *frame) { return *frame % 2; }
uint32_t k4abt_frame_get_body_id(void *frame, uint32_t index) { return index == 0 ? 7 : 0xFFFFFFFF; }
int k4abt_frame_get_body_skeleton(void *frame, uint32_t index, joint *joints) {
    // Each joint's x is its number in centimetres. The left ankle, 20, is out of range.
    for (int at = 0; at < JOINTS; at++) joints[at] = (joint){{10 * at, -300, 3000}, {1}, at == 20 ? 0 : 2};
    return index == 0 ? OK : FAILED;
}
