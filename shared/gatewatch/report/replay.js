// Replays a clip at its gate on a canvas. The data comes from gatewatch.report.replay_data.
//
//   const replay = GatewatchReplay.mount(canvas, data, { colour, onFrame });
//   replay.play(); replay.pause(); replay.seek(frame); replay.playing; replay.destroy();
"use strict";

globalThis.GatewatchReplay = (() => {
  const HEAD = 2;
  const YAW = 0.42;
  const PITCH = 0.3;
  const SPEED = 0.7;
  const REST_FRAMES = 8;

  // Metres in the gate's frame to canvas pixels. The person travels from left to right.
  function projection({ width, height }) {
    const scale = Math.min(width / 4.1, height / 2.85);
    const project = ([x, y, z]) => {
      const across = y * Math.cos(YAW) + x * Math.sin(YAW);
      const depth = y * Math.sin(YAW) - x * Math.cos(YAW);
      const up = z * Math.cos(PITCH) + depth * Math.sin(PITCH);
      return [width * 0.56 + across * scale, height * 0.79 - up * scale];
    };
    return { project, scale };
  }

  function poseAt(track, frame) {
    const before = track[Math.floor(frame)];
    const after = track[Math.ceil(frame)];
    const share = frame % 1;
    return before.map((from, joint) => {
      const to = after[joint] ?? from;
      return from && from.map((value, axis) => (value + share * (to[axis] - value)) / 100);
    });
  }

  function draw(canvas, data, frame, colour) {
    const context = canvas.getContext("2d");
    const { project, scale } = projection(canvas);
    const trace = (points) => {
      context.beginPath();
      for (const point of points) context.lineTo(...project(point));
    };
    const line = (points, style, metres) => {
      trace(points);
      context.strokeStyle = style;
      context.lineWidth = Math.max(metres * scale, 1);
      context.stroke();
    };
    const face = (points, style) => {
      trace(points);
      context.closePath();
      context.fillStyle = style;
      context.fill();
      context.strokeStyle = "#64748b80";
      context.lineWidth = 1;
      context.stroke();
    };
    const cabinet = (far, opacity) => {
      const [near, top] = [far + 0.2, data.barrier + 0.08];
      context.globalAlpha = opacity;
      face([[near, -0.6, 0], [near, 0.6, 0], [near, 0.6, top], [near, -0.6, top]], "#273449");
      face([[far, -0.6, 0], [near, -0.6, 0], [near, -0.6, top], [far, -0.6, top]], "#1e293b");
      face([[far, -0.6, top], [near, -0.6, top], [near, 0.6, top], [far, 0.6, top]], "#3b4a63");
      context.globalAlpha = 1;
    };
    const figure = (pose, style, opacity) => {
      context.globalAlpha = opacity;
      for (const [from, to] of data.bones) {
        if (pose[from] && pose[to]) line([pose[from], pose[to]], style, 0.05);
      }
      if (pose[HEAD]) {
        context.beginPath();
        context.arc(...project(pose[HEAD]), 0.1 * scale, 0, 2 * Math.PI);
        context.fillStyle = style;
        context.fill();
      }
      context.globalAlpha = 1;
    };

    context.fillStyle = "#0b1220";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.lineCap = context.lineJoin = "round";
    for (let step = -4; step <= 4; step += 0.5) {
      line([[step, -4, 0], [step, 4, 0]], "#1a2436", 0.006);
      line([[-4, step, 0], [4, step, 0]], "#1a2436", 0.006);
    }
    const half = data.width / 2;
    cabinet(-half - 0.2, 1);
    line([[-half, 0, data.barrier], [half, 0, data.barrier]], "#e2e8f0", 0.045);
    if (data.other) figure(poseAt(data.other, frame), "#94a3b8", 0.5);
    for (const lag of [12, 8, 4]) {
      if (frame >= lag) figure(poseAt(data.person, frame - lag), colour, 0.5 / lag);
    }
    figure(poseAt(data.person, frame), colour, 1);
    cabinet(half, 0.35);

    const seconds = (frame - data.crossing) / data.rate;
    context.fillStyle = "#94a3b8";
    context.font = `${Math.round(0.12 * scale)}px ui-monospace, monospace`;
    context.fillText(`${seconds < 0 ? "−" : "+"}${Math.abs(seconds).toFixed(1)} s`, 0.12 * scale, 0.22 * scale);
  }

  function mount(canvas, data, { colour = "#fb7185", onFrame = () => {} } = {}) {
    const last = data.person.length - 1;
    let position = Math.min(data.crossing, last);
    let request = null;

    function show() {
      const frame = Math.min(position, last);
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
        Math.round(size * devicePixelRatio),
      );
      if (width && (canvas.width !== width || canvas.height !== height)) Object.assign(canvas, { width, height });
      draw(canvas, data, frame, colour);
      onFrame(frame);
    }
    const resizing = new ResizeObserver(show);
    resizing.observe(canvas);

    const replay = {
      frames: last + 1,
      get playing() {
        return request !== null;
      },
      play() {
        if (replay.playing) return;
        let before = null;
        const tick = (now) => {
          position = (position + ((now - (before ?? now)) / 1000) * data.rate * SPEED) % (last + REST_FRAMES);
          before = now;
          request = requestAnimationFrame(tick);
          show();
        };
        request = requestAnimationFrame(tick);
      },
      pause() {
        cancelAnimationFrame(request);
        request = null;
      },
      seek(frame) {
        position = Math.max(0, Math.min(frame, last));
        show();
      },
      destroy() {
        replay.pause();
        resizing.disconnect();
      },
    };
    return replay;
  }

  return { mount };
})();
