"""Format 2 of a saved model: every field of the "state" in `model.json`.

Nothing here follows the code's own classes. They are written as these records, and saving fails if one does not match.
An `Array` stands in the JSON as its key in `weights.safetensors`. The weights of a network are named as in PyTorch's
`state_dict`. After a release, any change here takes a new version and a step in `migrations.py`.
"""

from typing import TypedDict

from numpy import ndarray as Array

FORMAT_VERSION = 2


# Parts of both models.


class Genes(TypedDict):
    names: list[str]
    symbols: list[str]  # "" where none is known
    ids: list[str]


class NoveltyScale(TypedDict):
    typical: float  # the score that is novelty 0
    limit: float  # and that which is novelty 1


class Grounds(TypedDict):
    support: str
    gap_p: float | None
    distance: float | None
    stability: float | None


class Division(TypedDict):
    parent: int  # node 0 is the root, and each division's children are the next nodes
    n_children: int
    grounds: Grounds


class Tree(TypedDict):
    divisions: list[Division]
    sizes: list[int] | None  # nodes; None where format 1 did not say
    given_names: list[str]  # nodes; "" where the name follows from others
    default: list[int]  # the nodes of the default cut
    classes: list[list[int]]  # the nodes of each class that is called
    names: list[str]  # classes


# The VQ-RIM networks, which find tumour subtypes and cell states.


class Architecture(TypedDict):
    n_members: int
    n_inputs: int
    n_outputs: int
    hidden: list[int]
    n_codes: int
    code_size: int
    n_entries: int
    n_classes: int
    dropout: float
    bottleneck: str


class Network(TypedDict):
    architecture: Architecture
    weights: dict[str, Array]


class Members(TypedDict):
    projections: Array  # members x scores x inputs
    network: Network
    probability_weight: float


class AnchoredClasses(TypedDict):
    weights: Array  # leading scores x anchored classes
    biases: Array


class Trial(TypedDict):
    node: int
    n_slices: int
    n_classes: int
    n_separate: int
    stability: float
    penalty: float
    is_chosen: bool


class Evidence(TypedDict):
    structure: float
    structure_p: float | None  # None where format 1 did not say
    n_separate: int
    trials: list[Trial]


class Border(TypedDict):
    weights: Array  # (dimensions, then scores) x children
    biases: Array
    doubts: Array


class Ensemble(TypedDict):
    members: Members
    centre: Array  # of the members' outputs, side by side
    axes: Array  # outputs x dimensions
    borders: list[Border]  # one for each division of the tree
    anchored: AnchoredClasses | None
    evidence: Evidence


class SingleNetwork(TypedDict):
    network: Network
    classes: Array  # the outputs that are in use


class LinearBorders(TypedDict):
    weights: list[Array]  # for each division of the tree, scores x children
    biases: list[Array]


# SISUA.


class CellSettings(TypedDict):
    preset: str
    n_latent: int
    n_hidden: int
    n_layers: int
    dropout_rate: float
    gene_likelihood: str
    parameterization: str
    protein_target: str
    gamma: float | None
    max_epochs: int | None
    batch_size: int | None
    learning_rate: float
    cell_size: str
    dispersion: str
    variational: bool
    supervised: bool
    kl_weight: float
    kl_warm_up: float
    least_share_shown: float
    protein_head_width: int
    regression_readouts: bool
    denoising: str
    likelihood_prior: str


class CellPreparation(TypedDict):
    genes: Genes
    shares: Array  # genes
    median_depth: float
    log_depth_spread: float
    log_depth_limits: list[float]  # low and high


class Sizes(TypedDict):
    n_batches: int
    n_proteins: int
    n_labels: int
    markers: list[int]  # places among the genes


class Autoencoder(TypedDict):
    settings: CellSettings
    preparation: CellPreparation
    sizes: Sizes
    weights: dict[str, Array]
    batch_names: list[str]
    batch_shares: Array
    capture: Array  # genes
    filling_rounds: int
    trust_in_filled: float


class Components(TypedDict):
    axes: Array  # genes x components
    centre: Array  # scores: the components, the depth and the marker genes
    scale: Array


class ProteinGates(TypedDict):
    names: list[str]
    means: Array  # proteins x 2, as are the next two
    deviations: Array
    shares: Array
    has_two_modes: Array


class KernelRidge(TypedDict):
    landmarks: Array  # landmarks x scores
    weights: Array  # landmarks x proteins
    means: Array
    sharpness: float


class Intervals(TypedDict):
    knots: Array  # proteins x knots, as are the next two
    below: Array
    above: Array


class Proteins(TypedDict):
    gates: ProteinGates
    line: Array  # intercepts and slopes, 2 x proteins
    kernel_ridge: KernelRidge | None
    kernel_ridge_weight: float
    intervals: Intervals
    curves: Array  # 2 x proteins
    correlations: Array
    n_held_out: Array


class LinearClassifier(TypedDict):
    weights: Array  # scores x labels
    biases: Array


class Labels(TypedDict):
    names: list[str]
    biases: Array
    regression: LinearClassifier | None
    regression_weight: float
    temperature: float
    confusion: Array  # given x called


class Density(TypedDict):
    whitening: Array  # latent x latent
    centres: Array  # Gaussians x latent
    log_shares: Array


class ResidualScore(TypedDict):
    pseudocount: float
    least_log_ratio: float
    depth_power: float


class CellNovelty(TypedDict):
    density: Density
    distance_scale: NoveltyScale
    residual_score: ResidualScore
    residual_scale: NoveltyScale


class Prior(TypedDict):
    shares: Array
    means: Array  # Gaussians x latent
    whitenings: Array  # Gaussians x latent x latent


class States(TypedDict):
    tree: Tree
    centre: Array
    axes: Array  # latent x scores
    ensemble: Ensemble


class Search(TypedDict):
    most_cells: int
    cells_per_group: int
    most_groups: int
    least_cells: int
    n_genes: int
    n_components: int
    n_extremes: int
    floor: float
    limit: float
    share_of_median: float
    largest_median: float
    n_telling_genes: int
    least_shared_genes: int
    largest_capture: float


class Profiles(TypedDict):
    genes: Genes  # all those of the training data
    counts: Array  # groups x genes
    search: Search


class Map(TypedDict):
    landmarks: Array  # landmarks x latent
    places: Array  # landmarks x 2
    reach: float
    n_neighbours: int
    sharpness: float


class CellModel(TypedDict):
    seed: int
    n_cells: int | None  # None where format 1 did not say
    batch_key: str | None
    autoencoder: Autoencoder
    components: Components | None
    proteins: Proteins | None
    labels: Labels | None
    novelty: CellNovelty
    prior: Prior
    markers: dict[str, str]  # protein to gene
    losses: Array  # steps; NaN where the loss was not computed
    profiles: Profiles | None  # None where format 1 stored none
    states: States | None
    map: Map | None


# VQRIM.


class TumorSettings(TypedDict):
    n_subtypes: int | None
    usual_subtypes: int | None
    preset: str
    alpha: float | None  # None, here and below, if it was not given, or format 1 did not say
    weight_penalty: float | None
    n_starting_classes: int | None
    max_epochs: int | None


class FitOptions(TypedDict):
    batch_key: str | None
    anchors_key: str | None
    n_genes: int
    keep_sex_genes: bool
    omics: list[str] | None


class Scale(TypedDict):
    kind: str  # a key of data.scales.SCALES
    floor: Array  # features
    shift: Array
    background: float | None


class Modality(TypedDict):
    name: str
    genes: Genes
    scale: Scale
    profile: Array  # features, as are the next three
    means: Array
    deviations: Array
    weights: Array
    batch_shifts: Array  # batches x features
    largest_z: float


class TumorNovelty(TypedDict):
    variances: Array  # features
    explained_weight: float
    scale: NoveltyScale


class RankReader(TypedDict):
    offset_variances: list[float]
    n_quantiles: int
    n_draws: int
    programme_variance: float
    largest_offset: float
    largest_relative_offset: float
    widest_relative: float
    least_slope: float
    largest_distance: float
    largest_odds_of_noise: float


class Factors(TypedDict):
    axes: Array  # features x components
    variances: Array  # of the leading components
    noise: float
    novelty: TumorNovelty


class Integration(TypedDict):
    axes: list[Array]  # for each omic: features x components
    mixing: Array  # components x scores
    correlations: Array  # components x components


class TumorPreparation(TypedDict):
    modalities: list[Modality]
    columns: Array  # the place of each of the modalities' features among those of the centre
    batch_key: str | None
    batch_names: list[str]
    centre: Array
    factors: list[Factors]  # one for each omic, or one for all features where there is no integration
    integration: Integration | None  # None for one omic, and where format 1 put mRNA and miRNA side by side
    most_missing: float
    most_novelty: float
    least_spread: float
    rank_reader: RankReader


class Risks(TypedDict):
    endpoint: str
    unit: str
    observed: Array  # events in each leaf
    expected: Array
    times: list[float]
    rates: Array  # nodes x times x (survival, lower, upper)


class LabelCounts(TypedDict):
    names: list[str]
    counts: Array  # leaves x names


class TumorModel(TypedDict):
    seed: int
    settings: TumorSettings
    fit_options: FitOptions | None  # None where format 1 did not say
    preparation: TumorPreparation
    classifier: Ensemble | SingleNetwork | LinearBorders
    tree: Tree
    anchor_names: list[str]  # the first nodes below the root, by the names that they were given as
    touches: Array  # leaves x leaves
    features: list[str]
    means: Array  # leaves x features, standardised
    is_adapted: bool
    risks: Risks | None
    label_counts: LabelCounts | None


# By the "kind" in model.json.
MODELS = {"SISUA": CellModel, "VQRIM": TumorModel}
