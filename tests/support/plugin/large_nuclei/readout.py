from pathotyper.analysis.parts import read_parameters
from pathotyper.stages.reporting.readout import Readout

from .form import Parameters


class LargeNuclei(Readout):
    def fields(self, common, slides, evidence):
        given = read_parameters(self.workspace.analysis.assay, "large_nuclei", Parameters)
        areas_um2 = (cells["area_um2"] for slide in slides for cells in slide.cells)
        return {"large_nuclei": sum(int((each >= given.least_um2).sum()) for each in areas_um2)}


READOUT = LargeNuclei
