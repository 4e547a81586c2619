"""Recipes for the papers' data sets: each paper's own settings, and shorter ones that train on a CPU."""

from dataclasses import replace

from gatewatch.encoders import Encoding
from gatewatch.encoders.infrared_crop import InfraredCrop
from gatewatch.encoders.kinematics import Kinematics
from gatewatch.encoders.skeleton_map import SkeletonMap
from gatewatch.encoders.spmf import Spmf
from gatewatch_training.augmentation import Augmentation, Movement, Picture, Video
from gatewatch_training.datasets.kinect import KINECT_1_JOINTS, KINECT_2_JOINTS
from gatewatch_training.datasets.sources import Data
from gatewatch_training.networks.densenet import DenseNet
from gatewatch_training.networks.fusion import Fusion
from gatewatch_training.networks.swift import Swift
from gatewatch_training.physique import Physique
from gatewatch_training.recipes.recipe import Pretraining, Recipe
from gatewatch_training.trainer import Schedule

MSR = Data("msr", "all", validation=0)
UTD = Data("utd", validation=0)
NTU = Data("ntu", "cross-subject", validation=0.05)

LIMBS_FIRST = (
    *(f"{side}_{part}" for side in ("right", "left") for part in ("hand", "wrist", "elbow")),
    *(f"{side}_{part}" for side in ("right", "left") for part in ("foot", "ankle", "knee")),
    *("head", "neck", "right_shoulder", "left_shoulder", "spine_mid", "pelvis", "right_hip", "left_hip"),
)

MSR_DENSENET_PAPER = Recipe(
    MSR,
    Encoding(Spmf(), joints=LIMBS_FIRST),
    DenseNet(),
    Schedule(250, 64, 3e-4, shape="halving", optimiser="adam", weight_decay=1e-4),
    Augmentation(picture=Picture(crop=0.1, flip=0.5, blur=0.5)),
)
NTU_DENSENET = replace(
    MSR_DENSENET_PAPER,
    data=NTU,
    encoding=Encoding(Spmf(), joints=LIMBS_FIRST + KINECT_2_JOINTS[20:]),
    augmentation=Augmentation(),
)
NTU_FUSION = Recipe(
    NTU,
    Encoding(SkeletonMap(origin=("spine_mid",)), InfraredCrop(), KINECT_2_JOINTS),
    Fusion(),
    Schedule(30, 16, 1e-4, shape="constant", optimiser="adam", weight_decay=0, clip_gradients=10),
    Augmentation(Movement(turn=20, tilt=20), video=Video(mirror=True)),
    Pretraining(pose="imagenet", infrared="kinetics"),
)

OTHER_PEOPLE = Movement(turn=15, tilt=8, stretch=0.15, trim=0.15, warp=0.4, offset=0.02)

MSR_DENSENET = replace(
    MSR_DENSENET_PAPER,
    network=DenseNet(dropout=0),
    schedule=Schedule(400, 12, 6e-3, label_smoothing=0.1, mixup=0.4),
    augmentation=Augmentation(OTHER_PEOPLE),
)
MSR_SWIFT = Recipe(
    MSR,
    Encoding(Kinematics(at_gate=False, by_travel=0.7), joints=KINECT_1_JOINTS),
    Swift(width=128, windows=((0, 32),), input_dropout=0.2),
    Schedule(150, 32, 4e-3, label_smoothing=0.1, mixup=0.4, mixed_precision=False),
    Augmentation(replace(OTHER_PEOPLE, physique=Physique(length=0.12, swing=0.35, aim=12))),
)
UTD_FUSION = Recipe(
    UTD,
    Encoding(SkeletonMap(size=64, people=1, origin=("spine_mid",)), InfraredCrop(12, 48), KINECT_1_JOINTS),
    Fusion(infrared_width=16),
    Schedule(45, 16, 1e-3, label_smoothing=0.1, clip_gradients=10),
    Augmentation(OTHER_PEOPLE, video=Video(shift=0.12, brightness=0.15)),
    Pretraining(pose="imagenet"),
)


def with_each_stream(data_set: str, fusion: Recipe) -> dict[str, Recipe]:
    """FUSION, and each of its streams alone."""
    encoding, start = fusion.encoding, fusion.pretraining
    pose = replace(
        fusion, encoding=replace(encoding, infrared=None), pretraining=Pretraining(pose=start.pose)
    )
    infrared = replace(
        fusion, encoding=replace(encoding, skeleton=None), pretraining=replace(start, pose=None)
    )
    return {f"{data_set}-pose": pose, f"{data_set}-ir": infrared, f"{data_set}-fusion": fusion}


PAPERS = {
    "msr-swift": MSR_SWIFT,
    "msr-densenet": MSR_DENSENET,
    "msr-densenet-paper": MSR_DENSENET_PAPER,
    **with_each_stream("utd", UTD_FUSION),
    # With 431 clips and no Kinetics weights, the streams learn alone and are then joined.
    "utd-fusion": replace(
        UTD_FUSION,
        schedule=replace(UTD_FUSION.schedule, epochs=12, learning_rate=4e-4),
        pretraining=Pretraining(pose="runs/utd-pose", infrared="runs/utd-ir"),
    ),
    "ntu-densenet": NTU_DENSENET,
    **with_each_stream("ntu", NTU_FUSION),
}
